"""The SavedModel's two signatures."""

from pathlib import Path

import tensorflow as tf

from layers.lstm_kernels import portable
from models import limits
from models.answering import Options, answer
from models.passages import OK
from models.span_model import SpanModel

FIELDS = ("answer", "score", "start", "end")


def save(model: SpanModel, options: Options, path: Path) -> None:
    def ranked(question: tf.Tensor, context: tf.Tensor, top_k: int) -> dict[str, tf.Tensor]:
        question, context = tf.unstack(tf.stack([question, context]))  # both must have the same rows
        rows = tf.range(tf.size(question))
        contexts, index = tf.unique(context)
        fits = tf.cumsum(tf.cast(tf.strings.length(contexts), tf.int64)) <= limits.TOTAL_CHARACTERS
        status = tf.where(tf.gather(fits, index), OK, f"the batch has over {limits.TOTAL_CHARACTERS:,} bytes")
        status = tf.where(rows < limits.BATCH_ROWS, status, f"the batch has over {limits.BATCH_ROWS:,} rows")
        question, contexts = tf.where(status == OK, question, ""), tf.where(fits, contexts, "")
        result = answer(model, question, contexts, rows, index, options._replace(top_k=top_k))
        status = tf.where(status == OK, result["status"], status)
        return {name: result[name] for name in FIELDS} | {"status": status}

    def serving_default(question: tf.Tensor, context: tf.Tensor) -> dict[str, tf.Tensor]:
        result = ranked(question, context, 1)
        return result | {name: result[name][:, 0] for name in FIELDS}

    def top_k(question: tf.Tensor, context: tf.Tensor) -> dict[str, tf.Tensor]:
        return ranked(question, context, options.top_k)

    inputs = [tf.TensorSpec([None], tf.string, name) for name in ("question", "context")]
    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    with portable():
        signatures = {
            each.__name__: tf.function(each, input_signature=inputs, autograph=False).get_concrete_function()
            for each in (serving_default, top_k)
        }
        tf.saved_model.save(module, str(path), signatures)

"""From a reader to a checked version folder."""

import os
from pathlib import Path

import tensorflow as tf

from data_pipeline.errors import InputError
from export import checks, signatures, warmup
from export.versions import add_version
from layers.lstm_kernels import portable
from models.reader import Reader
from models.span_model import precision

_SHORT = ("When did the bridge open?", "Work began in 1871, and the bridge opened in 1883.")
_LONG = (
    "What does the mill grind?",
    " ".join(f"Farm {number} keeps {number * 7} sheep on the hill." for number in range(80))
    + " The mill grinds rye.",
)
_ODD = [
    ("Où est le café?", "🙂  Le café\r\nest à Liège. 北京"),
    ("Who?", "Yes"),
    ("", "No question."),
    ("Why?", " "),
]


def publish(
    reader: Reader,
    folder: str | os.PathLike,
    top_k: int = 5,
    max_answer_len: int | None = None,
    handle_impossible_answer: bool = False,
) -> Path:
    """Writes `folder/1`, or the next number, and returns its path. The options are the Python call's."""
    options = reader.options(top_k, max_answer_len, handle_impossible_answer)
    # A model may be in mixed precision or on GPUs. What is exported is its twin in float32, on the CPU.
    with tf.device("CPU"), portable(), precision("float32"):
        twin = Reader(type(reader.model).from_config(reader.model.get_config()))
        twin.model.set_weights(reader.model.get_weights())

    def write(draft: Path) -> None:
        try:
            signatures.save(twin.model, options, draft)
            warmup.write(draft, ("serving_default", "top_k"), [[_SHORT], [_LONG]])
        except tf.errors.OpError as error:
            raise InputError(f"cannot write in {folder}: {error.message}") from error
        checks.check_graph(draft)
        checks.check_answers(draft, twin, options, [_SHORT, _LONG, *_ODD])

    return add_version(Path(folder).expanduser(), write)

"""From raw strings to answers, as graph ops. The Python call, the commands and the export all run this."""

from typing import NamedTuple

import tensorflow as tf

from layers.span_loss import evidence
from models.passages import OK, ROWS_AT_ONCE, Plan, make_plan, rank_in_group, weigh
from models.span_model import SpanModel

PASSES_AT_ONCE = 4
LEAST_SCORE = 1e-30  # of a real span, since 0 marks a place with none


class Options(NamedTuple):
    """Scalar tensors, or plain values."""

    top_k: tf.Tensor
    max_answer_len: tf.Tensor
    handle_impossible_answer: tf.Tensor


def answer(
    model: SpanModel,
    questions: tf.Tensor,
    contexts: tf.Tensor,
    pair_rows: tf.Tensor,
    pair_contexts: tf.Tensor,
    options: Options,
) -> dict[str, tf.Tensor]:
    """Puts `questions[pair_rows[i]]` to `contexts[pair_contexts[i]]`, and ranks each question's answers.

    A span's score is p(its passage holds the answer) · p(start) · p(end), `calibrated`.
    Returns `status` `[questions]`, and `answer`, `score`, `start`, `end` and `document`, the i of the pair,
    each `[questions, top_k]` and filled up with "" at a score of 0. No text makes an op fail.
    """
    plan = make_plan(model.architecture, questions, contexts, pair_rows, pair_contexts)
    passages = plan.passages.take(tf.where(tf.math.is_finite(plan.passages.prior))[:, 0])
    plan = plan._replace(passages=passages.take(tf.argsort(passages.length, stable=True)))

    first, last, probability, log_odds = _read(model, plan, options)
    holds_answer, none_does = weigh(model.architecture, plan, log_odds)
    real = tf.where(probability > 0)
    scores = tf.maximum(probability * holds_answer[:, None], LEAST_SCORE)
    spans = {
        name: tf.gather_nd(each, real) for name, each in (("first", first), ("last", last), ("score", scores))
    }
    spans |= {
        "row": tf.gather(plan.passages.row, real[:, 0]),
        "document": tf.gather(plan.passages.document, real[:, 0]),
    }

    abstains = (plan.status == OK) & (none_does > 0.5) & options.handle_impossible_answer
    result = _rank(plan, spans, abstains, none_does, options.top_k)
    # After the ranking, because calibration can round the lowest or the highest scores to ties.
    score = calibrated(result["score"], model.architecture.score_exponent, model.architecture.score_people)
    return result | {"score": tf.where(result["score"] > 0, tf.maximum(score, LEAST_SCORE), 0.0)}


def calibrated(scores: tf.Tensor, exponent: float, people: float) -> tf.Tensor:
    """The chance that any of these `people` marks a span, if one does so with the chance score ^ exponent."""
    return -tf.math.expm1(people * tf.math.log1p(-tf.minimum(scores**exponent, 1.0)))


def _read(model: SpanModel, plan: Plan, options: Options) -> list[tf.Tensor]:
    """Runs the network over the passages, a few at a time so that memory stays bounded.

    Returns each one's best spans `[passages, top_k]`, as first word, last word and probability within the
    passage, and its log-odds of holding the answer `[passages]`.
    """
    count = tf.size(plan.passages.row)
    passes = -(-count // ROWS_AT_ONCE)

    def one_pass(number: tf.Tensor, results: list[tf.TensorArray]) -> tuple[tf.Tensor, list[tf.TensorArray]]:
        part = plan.passages.one_pass(number)
        logits = part.keep_owned_starts(model(plan.inputs(model, part)))
        first, last, probability = model.decoder(logits, options.top_k, options.max_answer_len)
        room = [[0, 0], [0, options.top_k - tf.shape(first)[1]]]
        spans = first + part.first[:, None], last + part.first[:, None], probability
        values = *(tf.reshape(tf.pad(each, room), [-1]) for each in spans), evidence(logits)
        return number + 1, [
            result.write(number, value) for result, value in zip(results, values, strict=True)
        ]

    kinds = tf.int32, tf.int32, tf.float32, tf.float32
    results = [tf.TensorArray(kind, passes, element_shape=[None], infer_shape=False) for kind in kinds]
    _, results = tf.while_loop(
        lambda number, _: number < passes, one_pass, (0, results), parallel_iterations=PASSES_AT_ONCE
    )
    *spans, log_odds = (result.concat() for result in results)
    return [*(tf.reshape(each, [count, options.top_k]) for each in spans), log_odds]


def _rank(
    plan: Plan, spans: dict[str, tf.Tensor], abstains: tf.Tensor, none_does: tf.Tensor, top_k: tf.Tensor
) -> dict[str, tf.Tensor]:
    """Lays out each row's best spans. In a row that `abstains`, the first place is "no answer"."""
    rank = rank_in_group(spans["row"], spans["score"]) + tf.gather(tf.cast(abstains, tf.int32), spans["row"])
    kept = tf.where(rank < top_k)[:, 0]
    spans = {name: tf.gather(each, kept) for name, each in spans.items()}
    fields = {
        "answer": plan.contexts.between(spans["first"], spans["last"]),
        "score": spans["score"],
        "start": tf.gather(plan.contexts.starts, spans["first"]),
        "end": tf.gather(plan.contexts.ends, spans["last"]),
        "document": spans["document"],
    }
    places = tf.stack([spans["row"], tf.gather(rank, kept)], axis=1)
    result = {name: tf.scatter_nd(places, each, [tf.size(abstains), top_k]) for name, each in fields.items()}
    result["score"] += tf.where(abstains[:, None] & (tf.range(top_k) == 0), none_does[:, None], 0.0)
    return result | {"status": plan.status}

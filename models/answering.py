"""From raw strings to answers, as graph ops. The Python call, the commands and the export all run this."""

from typing import NamedTuple

import tensorflow as tf

from data_pipeline import tokenizer
from data_pipeline.relevance import bm25
from data_pipeline.windows import Windows, expand, padded, plan_windows
from layers.base import mask_logits
from layers.span_loss import evidence
from models import limits
from models.settings import Architecture
from models.span_model import SpanModel

OK = "ok"
ROWS_AT_ONCE = 16  # windows in one pass through the network
PASSES_AT_ONCE = 4


class Options(NamedTuple):
    """Scalar tensors, or plain values."""

    top_k: tf.Tensor
    max_answer_len: tf.Tensor
    handle_impossible_answer: tf.Tensor


class _Passages(NamedTuple):
    """One entry for each window that is put to a question."""

    row: tf.Tensor  # the question
    document: tf.Tensor  # the entry of `pair_rows` and `pair_contexts`
    first: tf.Tensor  # the window's first word, among all the contexts' words
    length: tf.Tensor
    first_owned: tf.Tensor  # counted from `first`
    end_owned: tf.Tensor
    prior: tf.Tensor  # log-odds from the words shared with the question; 0 for a row's best window

    def take(self, index: tf.Tensor) -> "_Passages":
        return _Passages(*(tf.gather(field, index) for field in self))


def answer(
    model: SpanModel,
    questions: tf.Tensor,
    contexts: tf.Tensor,
    pair_rows: tf.Tensor,
    pair_contexts: tf.Tensor,
    options: Options,
) -> dict[str, tf.Tensor]:
    """Puts `questions[pair_rows[i]]` to `contexts[pair_contexts[i]]`, and ranks each question's answers.

    Returns `status` `[questions]`, and `answer`, `score`, `start`, `end` and `document`, the i of the pair,
    each `[questions, top_k]` and filled up with "" at a score of 0. No input makes an op fail.
    """
    architecture, rows = model.architecture, tf.size(questions)
    question_words, question_status = _split(questions, "question", limits.QUESTION_CHARACTERS)
    context_words, context_status = _split(contexts, "context", limits.CONTEXT_CHARACTERS)
    question_lengths = _cut(question_words.lengths, architecture.question_cut)
    too_many_words = f"the question has over {limits.QUESTION_WORDS} words"
    question_status = tf.where(question_lengths > limits.QUESTION_WORDS, too_many_words, question_status)

    windows = plan_windows(
        _cut(context_words.lengths, architecture.context_cut), architecture.window, architecture.overlap
    )
    asked = tf.gather(question_status == OK, pair_rows)
    passages = _passages(
        architecture, windows, context_words, question_words, pair_rows, pair_contexts, asked
    )

    # A row with a sound question is refused only if none of its contexts could be read.
    first_pair = tf.math.unsorted_segment_min(tf.range(tf.size(pair_rows)), pair_rows, rows)
    has_passage = tf.math.unsorted_segment_sum(tf.ones_like(passages.row), passages.row, rows) > 0
    why_not = tf.gather(context_status, tf.gather(pair_contexts, first_pair))
    status = tf.where((question_status != OK) | has_passage, question_status, why_not)

    passages = passages.take(tf.argsort(passages.length, stable=True))
    first, last, probability, log_odds = _read(
        model, question_words, question_lengths, context_words, passages, options
    )
    return {"status": status} | _rank(
        architecture, context_words, passages, first, last, probability, log_odds, has_passage, options
    )


def _split(texts: tf.Tensor, name: str, most_characters: int) -> tuple[tokenizer.Words, tf.Tensor]:
    """The texts' words, and the status of each text. One that is too long is dropped unread."""
    too_long = tf.strings.length(texts, "UTF8_CHAR") > most_characters
    words = tokenizer.split(tf.where(too_long, "", texts))
    status = tf.where(words.lengths > 0, OK, f"the {name} is empty")
    return words, tf.where(too_long, f"the {name} has over {most_characters:,} characters", status)


def _cut(lengths: tf.Tensor, cut: int) -> tf.Tensor:
    return tf.minimum(lengths, cut) if cut else lengths


def _passages(
    architecture: Architecture,
    windows: Windows,
    context_words: tokenizer.Words,
    question_words: tokenizer.Words,
    pair_rows: tf.Tensor,
    pair_contexts: tf.Tensor,
    asked: tf.Tensor,
) -> _Passages:
    """Every window of every pair that is `asked`, less those that pruning skips."""
    rows = tf.size(question_words.lengths)
    window_splits = tf.searchsorted(windows.text, tf.range(tf.size(context_words.splits)))
    counts = tf.gather(window_splits[1:] - window_splits[:-1], pair_contexts)
    document, rank = expand(tf.where(asked, counts, 0))
    window = tf.gather(window_splits, tf.gather(pair_contexts, document)) + rank
    row = tf.gather(pair_rows, document)
    firsts = tf.gather(context_words.splits, windows.text) + windows.first
    fields = firsts, windows.length, windows.first_owned - windows.first, windows.end_owned - windows.first
    passages = _Passages(
        row, document, *(tf.gather(each, window) for each in fields), tf.zeros_like(row, tf.float32)
    )

    def weighed() -> _Passages:
        terms, question_terms = (tokenizer.stems(each.words) for each in (context_words, question_words))
        score = bm25(terms, firsts, windows.length, question_terms, question_words.splits, row, window)
        score -= tf.gather(tf.math.unsorted_segment_max(score, row, rows), row)
        result = passages._replace(prior=architecture.relevance_weight * score)
        return (
            result.take(_best_of_each(row, score, architecture.max_windows)[0])
            if architecture.max_windows
            else result
        )

    return tf.cond(tf.reduce_any(row[1:] == row[:-1]), weighed, lambda: passages)


def _read(
    model: SpanModel,
    question_words: tokenizer.Words,
    question_lengths: tf.Tensor,
    context_words: tokenizer.Words,
    passages: _Passages,
    options: Options,
) -> list[tf.Tensor]:
    """Runs the network over the passages, a few at a time so that memory stays bounded.

    Returns each one's best spans `[passages, top_k]`, as first word, last word and probability within the
    passage, and its log-odds of holding the answer `[passages]`.
    """
    count = tf.size(passages.row)
    passes = -(-count // ROWS_AT_ONCE)

    def one_pass(index: tf.Tensor, results: list[tf.TensorArray]) -> tuple[tf.Tensor, list[tf.TensorArray]]:
        part = _Passages(*(field[index * ROWS_AT_ONCE : (index + 1) * ROWS_AT_ONCE] for field in passages))
        question_first = tf.gather(question_words.splits, part.row)
        question = padded(question_words.words, question_first, tf.gather(question_lengths, part.row))
        context = padded(context_words.words, part.first, part.length)
        start, end = tf.unstack(model(model.tokenizer.encode(question, context)), 2, axis=1)
        places = tf.range(tf.shape(start)[1])
        owned = (places >= part.first_owned[:, None]) & (places < part.end_owned[:, None])
        logits = tf.stack([mask_logits(start, owned), end], axis=1)
        first, last, probability = model.decoder(logits, options.top_k, options.max_answer_len)
        room = [[0, 0], [0, options.top_k - tf.shape(first)[1]]]
        spans = (
            tf.pad(each, room)
            for each in (first + part.first[:, None], last + part.first[:, None], probability)
        )
        values = *spans, evidence(logits)[:, None]
        return index + 1, [
            result.write(index, tf.reshape(value, [-1]))
            for result, value in zip(results, values, strict=True)
        ]

    kinds = tf.int32, tf.int32, tf.float32, tf.float32
    results = [tf.TensorArray(kind, passes, element_shape=[None], infer_shape=False) for kind in kinds]
    _, results = tf.while_loop(
        lambda index, _: index < passes, one_pass, (0, results), parallel_iterations=PASSES_AT_ONCE
    )
    *spans, log_odds = (result.concat() for result in results)
    return [*(tf.reshape(each, [count, options.top_k]) for each in spans), log_odds]


def _rank(
    architecture: Architecture,
    words: tokenizer.Words,
    passages: _Passages,
    first: tf.Tensor,
    last: tf.Tensor,
    probability: tf.Tensor,
    log_odds: tf.Tensor,
    has_passage: tf.Tensor,
    options: Options,
) -> dict[str, tf.Tensor]:
    """Merges the passages' spans: p(span) = p(its passage holds the answer) · p(start) · p(end).

    The first factor is a softmax over the row's passages and "none of them", whose log-odds are 0. A model
    that did not learn `no_answer` has no such choice.
    """
    rows, none = tf.size(has_passage), 0.0 if architecture.no_answer else -1e30
    log_odds += passages.prior
    top = tf.maximum(tf.math.unsorted_segment_max(log_odds, passages.row, rows), none)
    odds, odds_of_none = tf.exp(log_odds - tf.gather(top, passages.row)), tf.exp(none - top)
    total = tf.math.unsorted_segment_sum(odds, passages.row, rows) + odds_of_none
    scores = probability * (odds / tf.gather(total, passages.row))[:, None]

    real = tf.where(probability > 0)
    passage = tf.cast(real[:, 0], tf.int32)
    spans = {"first": first, "last": last, "score": tf.maximum(scores, 1e-30)}
    spans = {name: tf.gather_nd(value, real) for name, value in spans.items()}
    spans |= {"row": tf.gather(passages.row, passage), "document": tf.gather(passages.document, passage)}

    # "No answer" competes as one more span, which is marked by a first word of -1.
    may_abstain = has_passage & options.handle_impossible_answer & architecture.no_answer
    abstains = tf.cast(tf.where(may_abstain)[:, 0], tf.int32)
    nowhere = -tf.ones_like(abstains)
    empty = {"first": nowhere, "last": nowhere, "score": tf.gather(odds_of_none / total, abstains)}
    empty |= {"row": abstains, "document": nowhere}
    spans = {name: tf.concat([value, empty[name]], 0) for name, value in spans.items()}

    best, rank = _best_of_each(spans["row"], spans["score"], options.top_k)
    spans = {name: tf.gather(value, best) for name, value in spans.items()} | {"rank": rank}
    shape = [rows, options.top_k]
    scores = tf.scatter_nd(tf.stack([spans["row"], rank], axis=1), spans["score"], shape)
    found = tf.where(spans["first"] >= 0)[:, 0]
    spans = {name: tf.gather(value, found) for name, value in spans.items()}
    fields = {
        "answer": words.between(spans["first"], spans["last"]),
        "start": tf.gather(words.starts, spans["first"]),
        "end": tf.gather(words.ends, spans["last"]),
        "document": spans["document"],
    }
    places = tf.stack([spans["row"], spans["rank"]], axis=1)
    return {"score": scores} | {name: tf.scatter_nd(places, value, shape) for name, value in fields.items()}


def _best_of_each(group: tf.Tensor, score: tf.Tensor, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The indices of each group's `count` highest scores, group by group, and the rank of each in its group."""
    order = tf.argsort(score, direction="DESCENDING", stable=True)
    order = tf.gather(order, tf.argsort(tf.gather(group, order), stable=True))
    groups = tf.gather(group, order)
    rank = tf.range(tf.size(order)) - tf.searchsorted(groups, groups)
    kept = tf.where(rank < count)[:, 0]
    return tf.gather(order, kept), tf.gather(rank, kept)

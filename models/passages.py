"""Which windows are put to which questions, and how their results are weighed. All of it is graph ops."""

import math
from typing import NamedTuple

import tensorflow as tf

from data_pipeline import tokenizer
from data_pipeline.relevance import bm25
from data_pipeline.windows import Windows, expand, padded, plan_windows
from layers.base import mask_logits
from models import limits
from models.settings import Architecture
from models.span_model import SpanModel

OK = "ok"
ROWS_AT_ONCE = 16  # passages in one pass through the network
# A window this close to the best one's BM25 score is always read: words alone cannot tell them apart.
TOO_CLOSE_TO_PRUNE = 1.0


class Passages(NamedTuple):
    """One entry for each window that is put to a question."""

    row: tf.Tensor  # the question
    document: tf.Tensor  # the entry of `pair_rows` and `pair_contexts`
    first: tf.Tensor  # the window's first word, among all the contexts' words
    length: tf.Tensor
    first_owned: tf.Tensor  # counted from `first`
    end_owned: tf.Tensor
    prior: tf.Tensor  # log-odds from BM25: 0 for a row's best window, and -inf for one that is pruned

    def take(self, index: tf.Tensor) -> Passages:
        return Passages(*(tf.gather(field, index) for field in self))

    def one_pass(self, number: tf.Tensor) -> Passages:
        return Passages(*(field[number * ROWS_AT_ONCE : (number + 1) * ROWS_AT_ONCE] for field in self))

    def owned(self) -> tf.Tensor:
        """`[passages, words]`, true where an answer may start."""
        places = tf.range(tf.reduce_max(self.length))
        return (places >= self.first_owned[:, None]) & (places < self.end_owned[:, None])

    def keep_owned_starts(self, logits: tf.Tensor) -> tf.Tensor:
        start, end = tf.unstack(logits, 2, axis=1)
        return tf.stack([mask_logits(start, self.owned()), end], axis=1)


class Plan(NamedTuple):
    questions: tokenizer.Words
    question_lengths: tf.Tensor  # the words that are read
    contexts: tokenizer.Words
    passages: Passages
    status: tf.Tensor  # for each question: OK, or why it has no passage

    def inputs(self, model: SpanModel, part: Passages) -> dict[str, tf.Tensor]:
        """What the network takes for these passages."""
        firsts, lengths = (
            tf.gather(each, part.row) for each in (self.questions.splits, self.question_lengths)
        )
        question = padded(self.questions.words, firsts, lengths)
        return model.tokenizer.encode(question, padded(self.contexts.words, part.first, part.length))


def make_plan(
    architecture: Architecture,
    questions: tf.Tensor,
    contexts: tf.Tensor,
    pair_rows: tf.Tensor,
    pair_contexts: tf.Tensor,
) -> Plan:
    """Plans to put `questions[pair_rows[i]]` to `contexts[pair_contexts[i]]`. Every question needs a pair."""
    question_words, question_status = _split(questions, "question", limits.QUESTION_CHARACTERS)
    context_words, context_status = _split(contexts, "context", limits.CONTEXT_CHARACTERS)
    question_lengths = _cut(question_words.lengths, architecture.question_cut)
    too_many_words = f"the question has over {limits.QUESTION_WORDS} words"
    question_status = tf.where(question_lengths > limits.QUESTION_WORDS, too_many_words, question_status)

    context_lengths = _cut(context_words.lengths, architecture.context_cut)
    windows = plan_windows(context_lengths, architecture.window, architecture.overlap)
    asked = tf.gather(question_status == OK, pair_rows)
    passages = _passages(
        architecture, windows, context_words, question_words, pair_rows, pair_contexts, asked
    )

    # A row with a sound question is refused only if none of its contexts could be read.
    rows = tf.size(questions)
    first_pair = tf.math.unsorted_segment_min(tf.range(tf.size(pair_rows)), pair_rows, rows)
    has_passage = tf.math.unsorted_segment_sum(tf.ones_like(passages.row), passages.row, rows) > 0
    why_not = tf.gather(context_status, tf.gather(pair_contexts, first_pair))
    status = tf.where((question_status != OK) | has_passage, question_status, why_not)
    return Plan(question_words, question_lengths, context_words, passages, status)


def weigh(architecture: Architecture, plan: Plan, evidence: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The probability that each passage holds its question's answer, and for each question that none does.

    It is a softmax over the row's passages and "none of them", whose log-odds are 0. A model that did not
    learn `no_answer` has no such choice.
    """
    row, rows, none = plan.passages.row, tf.size(plan.status), 0.0 if architecture.no_answer else -1e30
    log_odds = evidence + plan.passages.prior
    top = tf.maximum(tf.math.unsorted_segment_max(log_odds, row, rows), none)
    odds, odds_of_none = tf.exp(log_odds - tf.gather(top, row)), tf.exp(none - top)
    total = tf.math.unsorted_segment_sum(odds, row, rows) + odds_of_none
    return odds / tf.gather(total, row), odds_of_none / total


def rank_in_group(group: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
    """For each entry, how many in its group come before it: 0 for the highest score."""
    order = tf.argsort(score, direction="DESCENDING", stable=True)
    order = tf.gather(order, tf.argsort(tf.gather(group, order), stable=True))
    groups = tf.gather(group, order)
    return tf.gather(
        tf.range(tf.size(order)) - tf.searchsorted(groups, groups), tf.math.invert_permutation(order)
    )


def _split(texts: tf.Tensor, name: str, most_characters: int) -> tuple[tokenizer.Words, tf.Tensor]:
    """The texts' words, and the status of each text. One that is too long is dropped unread."""
    # Stray continuation bytes are not counted as characters, so the bytes are bounded too.
    too_long = (
        tf.maximum(tf.strings.length(texts, "UTF8_CHAR"), tf.strings.length(texts) // 4) > most_characters
    )
    words = tokenizer.split(tf.where(too_long, "", texts))
    status = tf.where(words.lengths > 0, OK, f"the {name} is empty")
    return words, tf.where(too_long, f"the {name} has over {most_characters:,} characters", status)


def _cut(lengths: tf.Tensor, cut: int) -> tf.Tensor:
    return tf.minimum(lengths, cut) if cut else lengths


def _passages(
    architecture: Architecture,
    windows: Windows,
    contexts: tokenizer.Words,
    questions: tokenizer.Words,
    pair_rows: tf.Tensor,
    pair_contexts: tf.Tensor,
    asked: tf.Tensor,
) -> Passages:
    """Every window of every pair that is `asked`."""
    window_splits = tf.searchsorted(windows.text, tf.range(tf.size(contexts.splits)))
    counts = tf.gather(window_splits[1:] - window_splits[:-1], pair_contexts)
    document, rank = expand(tf.where(asked, counts, 0))
    window = tf.gather(window_splits, tf.gather(pair_contexts, document)) + rank
    row, rows = tf.gather(pair_rows, document), tf.size(questions.lengths)
    firsts = tf.gather(contexts.splits, windows.text) + windows.first

    # Only a row with several windows needs them compared.
    has_rivals = tf.gather(tf.math.unsorted_segment_sum(tf.ones_like(row), row, rows), row) > 1
    rivals = tf.where(has_rivals)

    def prior() -> tf.Tensor:
        their_row, (distinct, their_window) = (
            tf.gather_nd(row, rivals),
            tf.unique(tf.gather_nd(window, rivals)),
        )
        runs = tf.gather(firsts, distinct), tf.gather(windows.length, distinct)
        score = bm25(contexts.words, *runs, questions.words, questions.splits, their_row, their_window)
        score -= tf.gather(tf.math.unsorted_segment_max(score, their_row, rows), their_row)
        log_odds = architecture.relevance_weight * score
        if architecture.max_windows:
            kept = (rank_in_group(their_row, score) < architecture.max_windows) | (
                score > -TOO_CLOSE_TO_PRUNE
            )
            log_odds = tf.where(kept, log_odds, -math.inf)
        return tf.scatter_nd(rivals, log_odds, tf.shape(row, tf.int64))

    return Passages(
        row=row,
        document=document,
        first=tf.gather(firsts, window),
        length=tf.gather(windows.length, window),
        first_owned=tf.gather(windows.first_owned - windows.first, window),
        end_owned=tf.gather(windows.end_owned - windows.first, window),
        prior=tf.cond(tf.reduce_any(has_rivals), prior, lambda: tf.zeros_like(row, tf.float32)),
    )

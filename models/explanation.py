"""Why a reader answered as it did: the network's own tensors, word by word."""

import dataclasses
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from data_pipeline import tokenizer
from data_pipeline.errors import InputError
from data_pipeline.relevance import bm25
from data_pipeline.windows import Windows, padded, plan_windows
from layers.base import mask_logits
from layers.span_loss import evidence
from models.answering import ROWS_AT_ONCE
from models.reader import Answer, Reader
from models.settings import Architecture
from models.span_model import SpanModel

_GRAPHS: weakref.WeakKeyDictionary[Reader, tuple[Any, Any]] = weakref.WeakKeyDictionary()
_TRACING = threading.Lock()


class Word(NamedTuple):
    """`start` and `end` count code points, and `end` is exclusive."""

    text: str
    start: int
    end: int


@dataclasses.dataclass(frozen=True)
class Explanation:
    """The first axis of every array runs over `context_words`."""

    answers: list[Answer]  # the reader's own, best first
    question_words: list[Word]
    context_words: list[Word]
    start: np.ndarray  # the probability that the answer starts at each word, if there is an answer
    end: np.ndarray
    answerable: float  # the probability that there is one; 1 for a reader that did not learn `no_answer`
    tensors: dict[str, np.ndarray]  # the model's `explain=True`, each word from the window that owns it


def explain(
    reader: Reader, question: str, context: str, *, top_k: int = 5, handle_impossible_answer: bool = False
) -> Explanation:
    """The reader's answers, and the tensors that led to them. Threads can share a reader.

    Both models give `logits` `[context, 2]` and `similarity` `[context, question]`. BiDAF adds
    `context_to_question` `[context, question]` and `question_to_context` `[context]`. MPCM adds `relevancy`
    `[context]` and `matches` `[context, strategies, 2 directions, perspectives]`.
    """
    [answers] = reader.stream([(question, context)], top_k, None, handle_impossible_answer)
    if "status" in answers[0]:
        raise InputError(answers[0]["status"])
    architecture, (plan, read) = reader.model.architecture, _traced(reader)
    words, planned, relevance = plan(tokenizer.as_tensor([question, context]))
    windows = Windows(*(field.numpy() for field in planned))
    count = len(windows.first)
    parts = [Windows(*(f[at : at + ROWS_AT_ONCE] for f in windows)) for at in range(0, count, ROWS_AT_ONCE)]
    passes = [read(words[0][0], words[1][0], Windows(*map(tf.constant, part))) for part in parts]
    tensors, probabilities, log_odds = tf.nest.map_structure(lambda *each: np.concatenate(each), *passes)

    shares, answerable = _weigh(architecture, log_odds, relevance.numpy())
    spread = np.zeros((windows.end_owned[-1], 2), np.float32)
    within = np.split(probabilities, np.cumsum(windows.length)[:-1])
    for first, share, each in zip(windows.first, shares, within, strict=True):
        spread[first : first + len(each)] += share * each
    if "matches" in tensors:
        tensors["matches"] = tensors["matches"].reshape(len(spread), -1, 2, architecture.perspectives)
    question_words, context_words = (
        [Word(text[a:b], a, b) for a, b in zip(starts.numpy().tolist(), ends.numpy().tolist(), strict=True)]
        for text, (_, starts, ends) in zip((question, context), words, strict=True)
    )
    return Explanation(
        answers, question_words, context_words, spread[:, 0], spread[:, 1], answerable, tensors
    )


def _traced(reader: Reader) -> tuple[Any, Any]:
    model, strings = reader.model, tf.TensorSpec([None], tf.string)
    windows = Windows(*(tf.TensorSpec([None], tf.int32) for _ in Windows._fields))
    with _TRACING:
        if reader not in _GRAPHS:
            plan = tf.function(lambda texts: _plan(model.architecture, texts), autograph=False)
            read = tf.function(lambda *inputs: _read(model, *inputs), autograph=False)
            _GRAPHS[reader] = (
                plan.get_concrete_function(strings),
                read.get_concrete_function(strings, strings, windows),
            )
        return _GRAPHS[reader]


def _plan(architecture: Architecture, texts: tf.Tensor) -> tuple[list, Windows, tf.Tensor]:
    """The words, starts and ends that are read of the question and the context; the windows; their BM25."""
    question, context = tokenizer.split(texts[:1]), tokenizer.split(texts[1:])
    sides = (question, architecture.question_cut), (context, architecture.context_cut)
    words = [[field[: cut or None] for field in (each.words, each.starts, each.ends)] for each, cut in sides]
    windows = plan_windows(tf.shape(words[1][0]), architecture.window, architecture.overlap)
    terms, question_terms = tokenizer.stems(context.words), tokenizer.stems(question.words)
    every = tf.range(tf.size(windows.first))
    score = bm25(terms, windows.first, windows.length, question_terms, question.splits, windows.text, every)
    return words, windows, score


def _read(
    model: SpanModel, question: tf.Tensor, context: tf.Tensor, windows: Windows
) -> tuple[dict[str, tf.Tensor], tf.Tensor, tf.Tensor]:
    """The tensors at the owned words, p(start) and p(end) at all the windows' words, and their evidence."""
    questions = tf.tile(question[None], [tf.size(windows.first), 1])
    contexts = padded(context, windows.first, windows.length)
    tensors = model(model.tokenizer.encode(questions, contexts), explain=True)
    places = windows.first[:, None] + tf.range(tf.shape(contexts)[1])
    owned = (places >= windows.first_owned[:, None]) & (places < windows.end_owned[:, None])
    start, end = tf.unstack(tensors["logits"], 2, axis=1)
    logits = tf.stack([mask_logits(start, owned), end], axis=1)
    tensors["logits"] = tf.stack([start, end], axis=2)
    return (
        {name: tf.cast(tf.gather_nd(each, tf.where(owned)), tf.float32) for name, each in tensors.items()},
        tf.gather_nd(tf.transpose(tf.nn.softmax(logits), [0, 2, 1]), tf.where(contexts != "")),
        evidence(logits),
    )


def _weigh(architecture: Architecture, log_odds: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, float]:
    """As the reader weighs them: each window's share of the answer, and the probability that any holds it."""
    log_odds = log_odds + architecture.relevance_weight * (score - score.max())
    if architecture.max_windows:
        log_odds[np.argsort(-score, kind="stable")[architecture.max_windows :]] = -np.inf
    total = np.logaddexp.reduce(log_odds)
    answerable = np.exp(total - np.logaddexp(total, 0)) if architecture.no_answer else 1
    return np.exp(log_odds - total), float(answerable)

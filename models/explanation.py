"""Why a reader answered as it did: the network's own tensors, word by word."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from data_pipeline import tokenizer
from data_pipeline.errors import InputError
from layers.span_loss import evidence
from models.passages import ROWS_AT_ONCE, Plan, make_plan, weigh
from models.reader import Answer, Reader
from models.span_model import SpanModel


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
    architecture, (make, read) = reader.model.architecture, reader.traced(_trace)
    plan = make(*(tokenizer.as_tensor([text]) for text in (question, context)))
    firsts, lengths = plan.passages.first.numpy(), plan.passages.length.numpy()
    passes = [read(plan, tf.constant(number)) for number in range(math.ceil(len(firsts) / ROWS_AT_ONCE))]
    tensors, probabilities, log_odds = tf.nest.map_structure(lambda *each: np.concatenate(each), *passes)

    shares = weigh(architecture, plan, log_odds)[0].numpy().astype(np.float64)
    spread = np.zeros((firsts[-1] + lengths[-1], 2), np.float32)
    within = np.split(probabilities, np.cumsum(lengths)[:-1])
    for first, share, each in zip(firsts, shares / shares.sum(), within, strict=True):
        spread[first : first + len(each)] += share * each
    if "matches" in tensors:
        tensors["matches"] = tensors["matches"].reshape(len(spread), -1, 2, architecture.perspectives)
    question_words = _words(question, plan.questions)[: int(plan.question_lengths[0])]
    context_words = _words(context, plan.contexts)[: len(spread)]
    answerable = min(float(shares.sum()), 1.0)
    return Explanation(
        answers, question_words, context_words, spread[:, 0], spread[:, 1], answerable, tensors
    )


def _words(text: str, words: tokenizer.Words) -> list[Word]:
    places = zip(words.starts.numpy().tolist(), words.ends.numpy().tolist(), strict=True)
    return [Word(text[start:end], start, end) for start, end in places]


def _trace(model: SpanModel) -> tuple[Any, Any]:
    strings = tf.TensorSpec([1], tf.string)

    def plan_one(question: tf.Tensor, context: tf.Tensor) -> Plan:
        return make_plan(model.architecture, question, context, tf.constant([0]), tf.constant([0]))

    make = tf.function(plan_one, autograph=False).get_concrete_function(strings, strings)
    plan = tf.nest.map_structure(lambda each: tf.TensorSpec(each.shape, each.dtype), make.structured_outputs)
    read = tf.function(functools.partial(_read, model), autograph=False)
    return make, read.get_concrete_function(plan, tf.TensorSpec([], tf.int32))


def _read(
    model: SpanModel, plan: Plan, number: tf.Tensor
) -> tuple[dict[str, tf.Tensor], tf.Tensor, tf.Tensor]:
    """The tensors at the owned words, p(start) and p(end) at all the windows' words, and their evidence."""
    part = plan.passages.one_pass(number)
    tensors = model(plan.inputs(model, part), explain=True)
    logits = part.keep_owned_starts(tensors["logits"])
    tensors["logits"] = tf.transpose(tensors["logits"], [0, 2, 1])
    owned, real = tf.where(part.owned()), tf.where(tf.sequence_mask(part.length))
    return (
        {name: tf.cast(tf.gather_nd(each, owned), tf.float32) for name, each in tensors.items()},
        tf.gather_nd(tf.transpose(tf.nn.softmax(logits), [0, 2, 1]), real),
        evidence(logits),
    )

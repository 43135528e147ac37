"""Training examples as arrays of word ids. They are read a chunk at a time, and their text is not kept."""

import array
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from data_pipeline import tokenizer
from data_pipeline.alignment import Summary
from data_pipeline.errors import InputError
from data_pipeline.examples import SOFT_PLACES, Example, SoftLabels
from data_pipeline.holdout import article_of

_CHUNK_CHARACTERS = 500_000


class Texts:
    """Many texts as word ids, end to end. Add them all before reading any."""

    def __init__(self) -> None:
        self._ids, self._splits = array.array("i"), array.array("q", [0])

    def add(self, ids: np.ndarray) -> None:
        self._ids.frombytes(ids.tobytes())
        self._splits.append(len(self._ids))

    @property
    def ids(self) -> np.ndarray:
        return np.frombuffer(self._ids, np.int32)

    @property
    def splits(self) -> np.ndarray:
        """Where each text begins in `ids`, and where the last ends."""
        return np.frombuffer(self._splits, np.int64)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.ids[self._splits[index] : self._splits[index + 1]]


@dataclass(frozen=True)
class Corpus:
    words: list[bytes]  # what the ids stand for; 0 is padding
    contexts: Texts  # each distinct context once
    articles: np.ndarray  # the article of each context
    questions: Texts  # one for each example
    context: np.ndarray  # [examples], the index of its context
    span: np.ndarray  # [examples, 2], the answer's first and last word in its context, or -1
    soft_index: np.ndarray  # [examples], the index of its soft labels, or -1
    soft_labels: np.ndarray  # [labelled examples, start and end, word and probability, SOFT_PLACES]

    def __len__(self) -> int:
        return len(self.context)

    @property
    def answer_lengths(self) -> np.ndarray:
        first, last = self.span[self.span[:, 0] >= 0].T
        return last - first + 1


@dataclass(frozen=True)
class Rules:
    """What a model can learn from. Lengths count words."""

    longest_question: int
    longest_answer: int
    context_cut: int = 0  # where a context ends, or 0
    discard_cut: bool = False  # whether to leave out every context that is cut
    unanswerable: bool = True

    def fault(self, question: int, context: int, span: tuple[int, int]) -> str | None:
        """Why an example with a question and a context of these lengths must be left out, if it must."""
        (first, last), cut = span, self.context_cut or context
        if not (question and context) or first > last:
            return "no word in the question, the context or the answer"
        if first < 0 and not self.unanswerable:
            return "unanswerable, and --no_answer is off"
        if question > self.longest_question:
            return f"question over {self.longest_question} words"
        if context > cut and self.discard_cut:
            return f"context over {cut} words"
        if last >= cut:
            return f"answer past word {cut}"
        return f"answer over {self.longest_answer} words" if last - first >= self.longest_answer else None


def build_corpus(examples: Iterable[Example], summary: Summary, rules: Rules) -> Corpus:
    """Splits aligned examples into words, and notes in `summary` those that break the rules."""
    vocabulary, contexts, questions = {b"": 0}, Texts(), Texts()
    context_numbers: dict[bytes, int] = {}
    article_numbers: dict[bytes, int] = {}
    articles, rows, soft, soft_count = array.array("i"), array.array("i"), array.array("f"), 0
    for chunk in _chunks(examples):
        texts = list(dict.fromkeys(text for each in chunk for text in (each.context, each.question)))
        split = dict(zip(texts, _split(texts, vocabulary), strict=True))
        for example in chunk:
            question, (context, starts, ends) = split[example.question][0], split[example.context]
            span = _span(example, starts, ends)
            if fault := rules.fault(len(question), len(context), span):
                summary.leave_out(fault, example.id)
                continue
            number = context_numbers.setdefault(
                hashlib.sha256(context.tobytes()).digest(), len(context_numbers)
            )
            if number == len(articles):
                contexts.add(context[: rules.context_cut or None])
                articles.append(article_numbers.setdefault(article_of(example), len(article_numbers)))
            questions.add(question)
            rows.extend((number, *span, soft_count if example.soft_labels else -1))
            if example.soft_labels:
                soft.frombytes(_on_words(example.soft_labels, starts, ends).tobytes())
                soft_count += 1
    table, soft_table = np.array(rows).reshape(-1, 4), np.array(soft).reshape(-1, 2, 2, SOFT_PLACES)
    if not (table[:, 1] >= 0).any():
        raise InputError("no example with an answer is left to learn from. " + " ".join(str(summary).split()))
    of_examples = table[:, 0], table[:, 1:3], table[:, 3]
    return Corpus(list(vocabulary), contexts, np.array(articles), questions, *of_examples, soft_table)


def _chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    chunk: list[Example] = []
    characters = 0
    for example in examples:
        shares_context = bool(chunk) and example.context == chunk[-1].context
        characters += len(example.question) + (0 if shares_context else len(example.context))
        chunk.append(example)
        if characters > _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _split(texts: Sequence[str], vocabulary: dict[bytes, int]) -> list[np.ndarray]:
    """For each text `[3, words]`: ids in the vocabulary, which grows, and the words' starts and ends."""
    words = tokenizer.split(tokenizer.as_tensor(texts))
    distinct, index = tf.unique(words.words)
    ids = np.array([vocabulary.setdefault(word, len(vocabulary)) for word in distinct.numpy()], np.int32)
    return np.split(
        np.stack([ids[index.numpy()], words.starts, words.ends]), words.splits.numpy()[1:-1], axis=1
    )


def _span(example: Example, starts: np.ndarray, ends: np.ndarray) -> tuple[int, int]:
    """An answer that starts or ends inside a word takes in the whole word."""
    if not example.answers:
        return -1, -1
    start, length = example.answers[0].start or 0, len(example.answers[0].text)
    first, last = _words_at(start, start + length, starts, ends)
    return int(first), int(last)


def _words_at(start: Any, end: Any, starts: np.ndarray, ends: np.ndarray) -> tuple[Any, Any]:
    return ends.searchsorted(start, "right"), starts.searchsorted(end) - 1


def _on_words(labels: SoftLabels, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A teacher has tokens of its own, so its offsets are mapped to our words as an answer's are."""
    result = np.zeros((2, 2, SOFT_PLACES), np.float32)
    for side, places in zip(result, labels, strict=True):
        side.T[: len(places)] = sorted(places, key=lambda place: -place[1])[:SOFT_PLACES]
    result[:, 0] = _words_at(result[0, 0], result[1, 0], starts, ends)
    return result

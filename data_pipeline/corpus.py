"""Training examples, split into words once and held as arrays."""

import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from data_pipeline import tokenizer
from data_pipeline.alignment import Summary
from data_pipeline.errors import InputError
from data_pipeline.examples import Example

_CHUNK_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Corpus:
    """Each distinct text is a run of `ids`, which index `words`. The other arrays have a row an example."""

    words: list[bytes]
    ids: np.ndarray
    splits: np.ndarray  # where each text begins in `ids`; the contexts come first, article by article
    articles: np.ndarray  # the article of each context
    context_lengths: np.ndarray  # the words of each context that are read
    question: np.ndarray  # the index of its text
    context: np.ndarray
    span: np.ndarray  # [examples, 2], the answer's first and last word in its context, or -1

    def __len__(self) -> int:
        return len(self.question)

    def text(self, index: int) -> np.ndarray:
        return self.ids[self.splits[index] : self.splits[index + 1]]

    @property
    def answer_lengths(self) -> np.ndarray:
        first, last = self.span[self.span[:, 0] >= 0].T
        return last - first + 1


def article_of(example: Example) -> str:
    """What examples share if they come from one document. With no title, each context is an article."""
    return example.title or example.context


def build_corpus(
    examples: Sequence[Example],
    summary: Summary,
    *,
    longest_question: int,
    longest_answer: int,
    context_cut: int = 0,
    discard_cut: bool = False,
    unanswerable: bool = True,
) -> Corpus:
    """Splits aligned examples into words, and notes in `summary` those that cannot be learnt from.

    The limits count words. A context ends at `context_cut`, unless that is 0, and with `discard_cut` a longer
    one is left out. An answer that starts or ends inside a word takes in the whole word.
    """
    article_numbers: dict[str, int] = {}
    article_by_context = {
        each.context: article_numbers.setdefault(article_of(each), len(article_numbers)) for each in examples
    }
    contexts = sorted(article_by_context, key=article_by_context.__getitem__)
    number = {context: index for index, context in enumerate(contexts)}
    context = np.array([number[each.context] for each in examples], np.int64)
    question = len(contexts) + np.arange(len(examples))
    characters = np.array(
        [
            (a[0].start, (a[0].start or 0) + len(a[0].text)) if (a := e.answers) else (-1, -1)
            for e in examples
        ],
        np.int64,
    ).reshape(-1, 2)

    words, ids, splits, span = _split_all(
        [*contexts, *(each.question for each in examples)], context, characters
    )
    lengths, answerable = np.diff(splits), characters[:, 0] >= 0
    span[~answerable] = -1
    cut = context_cut or len(ids)
    faults = {
        "no word in the question or the context": (lengths[question] == 0) | (lengths[context] == 0),
        "no word in the answer": span[:, 0] > span[:, 1],
        "unanswerable, and --no_answer is off": ~answerable & (not unanswerable),
        f"question over {longest_question} words": lengths[question] > longest_question,
        f"context over {cut} words": (lengths[context] > cut) & discard_cut,
        f"answer past word {cut}": span[:, 1] >= cut,
        f"answer over {longest_answer} words": span[:, 1] - span[:, 0] >= longest_answer,
    }
    kept = np.ones(len(examples), bool)
    for reason, faulty in faults.items():
        for index in np.flatnonzero(faulty & kept).tolist():
            summary.leave_out(reason, examples[index].id)
        kept &= ~faulty
    if not (kept & answerable).any():
        raise InputError("no example with an answer is left to learn from. " + " ".join(str(summary).split()))
    articles = np.array([article_by_context[each] for each in contexts])
    read = np.minimum(lengths[: len(contexts)], cut)
    return Corpus(words, ids, splits, articles, read, question[kept], context[kept], span[kept])


def _split_all(
    texts: list[str], context: np.ndarray, characters: np.ndarray
) -> tuple[list[bytes], np.ndarray, np.ndarray, np.ndarray]:
    """Splits the texts a chunk at a time, and turns each example's range of `characters` into words."""
    ends = np.cumsum([len(each) for each in texts])
    edges = [0, *(np.flatnonzero(np.diff(ends // _CHUNK_CHARACTERS)) + 1), len(texts)]
    span = np.zeros_like(characters)

    def split_chunk(edge: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        words = tokenizer.split(tokenizer.as_tensor(texts[edge[0] : edge[1]]))
        splits, lengths = words.splits.numpy(), words.lengths.numpy()
        # Offsets are made to rise through the whole chunk, so that one search finds every answer.
        base = np.repeat(np.arange(len(lengths)), lengths) << 32
        here = np.flatnonzero((context >= edge[0]) & (context < edge[1]))
        text = context[here] - edge[0]
        start, end = (characters[here] + (text[:, None] << 32)).T
        span[here, 0] = np.searchsorted(base + words.ends.numpy(), start, "right") - splits[text]
        span[here, 1] = np.searchsorted(base + words.starts.numpy(), end, "left") - splits[text] - 1
        distinct, index = tf.unique(words.words)
        return distinct.numpy(), index.numpy(), lengths

    number = {b"": 0}
    ids, lengths = [], [np.zeros(1, np.int64)]
    with ThreadPoolExecutor(4) as pool:
        for distinct, index, chunk_lengths in pool.map(split_chunk, itertools.pairwise(edges)):
            ids.append(np.array([number.setdefault(word, len(number)) for word in distinct], np.int32)[index])
            lengths.append(chunk_lengths)
    return list(number), np.concatenate(ids), np.cumsum(np.concatenate(lengths)), span

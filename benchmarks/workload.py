"""The examples and the timer that we and the peers share. Nothing here loads TensorFlow or PyTorch."""

import re
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from data_pipeline.examples import Example
from data_pipeline.loading import read_examples

WORD = re.compile(r"\w+|[^\w\s]")
VOCABULARY, ALPHABET, WORD_LENGTH = 50_000, 256, 16
COUNT, BATCH, SINGLES = 256, 32, 32
CONTEXT_CUT, QUESTION_CUT = 300, 30

Batch = dict[str, np.ndarray]


def sample(data_file: str, count: int) -> list[Example]:
    """`count` examples spread evenly over the file, so that few share a context, the shortest first."""
    examples = list(read_examples(data_file))
    return sorted(examples[:: max(1, len(examples) // count)][:count], key=lengths)


def lengths(example: Example) -> tuple[int, int]:
    context, question = (len(WORD.findall(text)) for text in (example.context, example.question))
    return min(context, CONTEXT_CUT), min(question, QUESTION_CUT)


def in_batches(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[first : first + size] for first in range(0, len(items), size)]


def random_ids(examples: Sequence[Example], size: int) -> list[Batch]:
    """Batches of random ids in the lengths of the examples, each padded to its longest."""
    random, result = np.random.default_rng(0), []
    for part in in_batches(examples, size):
        batch: Batch = {}
        for side, words in zip("cq", np.array([lengths(each) for each in part]).T, strict=True):
            mask = np.arange(words.max()) < words[:, None]
            batch[f"{side}_words"] = random.integers(1, VOCABULARY, mask.shape) * mask
            batch[f"{side}_chars"] = random.integers(1, ALPHABET, (*mask.shape, WORD_LENGTH))
        result.append(batch)
    return result


def per_second(step: Callable[[Any], object], work: Sequence[Any], count: int, rounds: int = 2) -> float:
    """Examples a second in the best of `rounds` passes over the work, after a short warm-up."""
    for item in work[:2]:
        step(item)
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        for item in work:
            step(item)
        seconds.append(time.perf_counter() - start)
    return count / min(seconds)


def time_network(
    data_file: str,
    train: Callable[[Any], object],
    infer: Callable[[Any], object],
    convert: Callable[[Any], Any],
) -> dict[str, float]:
    """Times a peer's two steps on random ids. `convert` makes its framework's tensor from an array."""
    many, few = sample(data_file, COUNT), sample(data_file, SINGLES)
    batches, singles = (
        [{name: convert(ids) for name, ids in batch.items()} for batch in random_ids(*arguments)]
        for arguments in ((many, BATCH), (few, 1))
    )
    return {
        "train_per_s": per_second(train, batches, len(many)),
        "infer_per_s": per_second(infer, batches, len(many)),
        "single_ms": 1000 / per_second(infer, singles, len(few)),
    }

"""A reader's answers to a set of examples, and their scores."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from data_pipeline.examples import Example
from models import metrics

if TYPE_CHECKING:
    from models.reader import Answer, Reader


def progress(items: Iterable | None = None, **options: Any) -> tqdm:
    """A progress bar on standard error. In a log file it writes a line only now and then."""
    slow = {} if sys.stderr.isatty() else {"mininterval": 30, "maxinterval": 60}
    return tqdm(items, **slow | options)


def answer_all(reader: "Reader", examples: Sequence[Example]) -> dict[str, "Answer"]:
    """The best answer for each id. "No answer" is allowed if the set has unanswerable questions."""
    abstain = reader.model.architecture.no_answer and not all(each.answers for each in examples)
    rows = reader.stream(
        ((each.question, each.context) for each in examples), handle_impossible_answer=abstain
    )
    shown = progress(rows, total=len(examples), desc="Answering", unit=" questions", leave=False, delay=1)
    return {example.id: answers[0] for answers, example in zip(shown, examples, strict=True)}


def predict(reader: "Reader", examples: Sequence[Example]) -> dict[str, str]:
    """Predictions in the official format, `{id: answer}`."""
    return {key: answer["answer"] for key, answer in answer_all(reader, examples).items()}


def score(predictions: Mapping[str, str], examples: Sequence[Example]) -> dict[str, Any]:
    return metrics.score(
        predictions, {each.id: [answer.text for answer in each.answers] for each in examples}
    )

"""A reader's answers to a set of examples, and their scores."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from data_pipeline.errors import InputError
from data_pipeline.examples import Example
from data_pipeline.files import read_file
from models import metrics

if TYPE_CHECKING:
    from models.reader import Answer, Reader


def progress(items: Iterable | None = None, **options: Any) -> tqdm:
    """A progress bar on standard error. In a log file it writes a line only now and then."""
    slow = {} if sys.stderr.isatty() else {"mininterval": 30, "maxinterval": 60}
    return tqdm(items, **slow | options)


def answer_all(reader: Reader, examples: Sequence[Example]) -> dict[str, Answer]:
    """The best answer for each id. "No answer" is allowed if the set has unanswerable questions."""
    abstain = reader.model.architecture.no_answer and not all(each.answers for each in examples)
    rows = reader.stream(
        ((each.question, each.context) for each in examples), handle_impossible_answer=abstain
    )
    shown = progress(rows, total=len(examples), desc="Answering", unit=" questions", leave=False, delay=1)
    best = {example.id: answers[0] for answers, example in zip(shown, examples, strict=True)}
    if refused := [f"{key} ({answer['status']})" for key, answer in best.items() if "status" in answer]:
        tqdm.write(
            f'{len(refused):,} could not be read, and count as "": the first is {refused[0]}', sys.stderr
        )
    return best


def predict(reader: Reader, examples: Sequence[Example]) -> dict[str, str]:
    """Predictions in the official format, `{id: answer}`."""
    return {key: answer["answer"] for key, answer in answer_all(reader, examples).items()}


def read_predictions(path: Path, examples: Sequence[Example]) -> dict[str, str]:
    """Reads the official format, plain or gzipped, and checks that it is about these examples."""
    records = [record for _, record in read_file(path.expanduser())]
    if len(records) != 1 or not isinstance(predictions := records[0], dict):
        raise InputError(f"{path}: predictions must be one JSON object of {{id: answer}}")
    if wrong := [key for key, answer in predictions.items() if not isinstance(answer, str)]:
        raise InputError(f"{path}: the prediction for {wrong[0]!r} is not a string")
    if not any(each.id in predictions for each in examples):
        raise InputError(f"{path}: none of its ids is in the data, whose first is {examples[0].id!r}")
    return predictions


def score(predictions: Mapping[str, str], examples: Sequence[Example]) -> dict[str, Any]:
    return metrics.score(
        predictions, {each.id: [answer.text for answer in each.answers] for each in examples}
    )

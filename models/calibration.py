"""Makes a reader's `score` the probability that its answer is right."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from data_pipeline.examples import Example
from models import evaluation, metrics, storage
from models.answering import calibrated
from models.reader import load
from models.settings import Architecture

FEWEST, MOST = 200, 10_000  # questions


def credit(answer: str, example: Example) -> float:
    """How right the answer is: an exact match where several people answered, and else its F1.

    People differ on where an answer starts and ends. Against a single person's, a near miss is often what
    another would have marked.
    """
    references = [each.text for each in example.answers]
    return (metrics.exact_match if len(references) > 1 else metrics.f1)(answer, references)


def calibrate(folder: Path, held_out: Sequence[Example]) -> None:
    """Fits the reader's `score_exponent` to its exact matches, and then `score_people` to its credit.

    Both keep the order of all answers, as a temperature on the logits would not. A power alone, fitted to the
    credit, lifts the low scores too far: F1 is kinder to a poor answer than another person would be.
    """
    examples = [each for each in held_out if each.answers]
    if len(examples) < FEWEST:
        return
    examples = examples[:: -(-len(examples) // MOST)]
    answers = evaluation.answer_all(load(folder, score_exponent=1.0), examples)
    scores = tf.constant([best["score"] for best in answers.values()])
    predictions = {key: best["answer"] for key, best in answers.items()}
    exact = evaluation.score(predictions, examples)["exact_match"] / 100
    right = np.mean([credit(predictions[each.id], each) for each in examples])

    def mean_score(exponent: float, people: float) -> float:
        return float(np.mean(calibrated(scores, exponent, people)))

    exponent = min(_hundredths("score_exponent"), key=lambda power: abs(mean_score(power, 1) - exact))
    people = min(_hundredths("score_people"), key=lambda count: abs(mean_score(exponent, count) - right))
    model, architecture = storage.read_settings(folder)
    fitted = dataclasses.replace(architecture, score_exponent=exponent, score_people=people)
    storage.write_settings(folder, model, fitted)
    print(
        f"Calibrated on {len(examples):,} questions, to a score_exponent of {exponent} and score_people of "
        f"{people}: the mean score is {mean_score(exponent, people):.2f}, and the accuracy {right:.2f}",
        file=sys.stderr,
    )


def _hundredths(setting: str) -> list[float]:
    """Every value with two decimals that the setting allows."""
    low, high = Architecture.__dataclass_fields__[setting].metadata["range"]
    return [each / 100 for each in range(round(100 * low), round(100 * high) + 1)]

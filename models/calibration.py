"""Makes a reader's `score` the probability that its answer is right."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from data_pipeline.examples import Example
from models import evaluation, metrics, storage
from models.reader import load

FEWEST, MOST = 200, 10_000  # questions
EXPONENTS = np.arange(10, 301) / 100


def credit(answer: str, example: Example) -> float:
    """How right the answer is: an exact match where several people answered, and else its F1.

    People differ on where an answer starts and ends. Against a single person's, a near miss is often what
    another would have marked.
    """
    references = [each.text for each in example.answers]
    return (metrics.exact_match if len(references) > 1 else metrics.f1)(answer, references)


def calibrate(folder: Path, held_out: Sequence[Example]) -> None:
    """Gives the reader the `score_exponent` at which its mean score is its mean credit, if there are enough.

    A power keeps the order of all answers. A temperature on the logits does not, and fits worse: it sends
    the surer half of the scores to 1 before it lifts the rest.
    """
    examples = [each for each in held_out if each.answers]
    if len(examples) < FEWEST:
        return
    examples = examples[:: -(-len(examples) // MOST)]
    answers = evaluation.answer_all(load(folder, score_exponent=1.0), examples).values()
    scores = np.array([best["score"] for best in answers])
    right = np.mean([credit(best["answer"], each) for best, each in zip(answers, examples, strict=True)])
    exponent = float(min(EXPONENTS, key=lambda power: abs(np.mean(scores**power) - right)))
    model, architecture = storage.read_settings(folder)
    storage.write_settings(folder, model, dataclasses.replace(architecture, score_exponent=exponent))
    print(
        f"Calibrated on {len(examples):,} questions, to a score_exponent of {exponent}: "
        f"the mean score is {np.mean(scores**exponent):.2f}, and the accuracy {right:.2f}",
        file=sys.stderr,
    )

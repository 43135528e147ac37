"""Makes a reader's `score` the probability that its answer is right."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from data_pipeline.examples import Example
from models import evaluation, metrics, storage
from models.reader import load

FEWEST, MOST = 200, 2000  # questions
TEMPERATURES = (0.5, 0.75, 1.0, 1.5, 3.0)


def credit(answer: str, example: Example) -> float:
    """How right the answer is: an exact match where several people answered, and else its F1.

    People differ on where an answer starts and ends. Against a single person's, a near miss is often what
    another would have marked.
    """
    references = [each.text for each in example.answers]
    return (metrics.exact_match if len(references) > 1 else metrics.f1)(answer, references)


def calibrate(folder: Path, held_out: Sequence[Example]) -> None:
    """Gives the reader the temperature at which its mean score is its mean credit, if there are enough."""
    examples = [each for each in held_out if each.answers]
    model, architecture = storage.read_settings(folder)
    if len(examples) < FEWEST or architecture.decoder == "rescored":  # whose prior is a factor of the score
        return
    examples = examples[:: -(-len(examples) // MOST)]
    doubts = []  # rises with the temperature
    for temperature in TEMPERATURES:
        answers = evaluation.answer_all(load(folder, temperature=temperature), examples).values()
        pairs = zip(answers, examples, strict=True)
        doubts.append(np.mean([credit(best["answer"], each) - best["score"] for best, each in pairs]))
    temperature = round(float(np.exp(np.interp(0, doubts, np.log(TEMPERATURES)))), 3)
    storage.write_settings(folder, model, dataclasses.replace(architecture, temperature=temperature))
    limit = "" if doubts[0] <= 0 <= doubts[-1] else ", which is the limit: scores do not match accuracy"
    print(
        f"Calibrated on {len(examples):,} questions, to a temperature of {temperature}{limit}",
        file=sys.stderr,
    )

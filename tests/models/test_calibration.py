import dataclasses
import shutil

import numpy as np
import pytest

import models
from data_pipeline.examples import Answer, Example
from data_pipeline.loading import read_examples
from models import calibration, evaluation, metrics, storage
from tests.helpers import DEV, TRAIN


def test_the_error_is_the_weighted_gap_in_each_interval():
    assert metrics.calibration_error([0.95, 0.95, 0.15, 1.0], [1, 0, 1, 1]) == pytest.approx((0.9 + 0.85) / 4)


def test_a_near_miss_has_credit_only_against_a_single_answer():
    one, two = (Example("", "", "", (Answer("Ada Lovelace", 0),) * count) for count in (1, 2))
    assert calibration.credit("Ada", one) == pytest.approx(2 / 3) and calibration.credit("Ada", two) == 0


def test_calibration_brings_the_mean_score_to_the_mean_credit(tmp_path, monkeypatch):
    folder = shutil.copytree(storage.find("bidaf"), tmp_path / "reader")
    examples, before = list(read_examples(TRAIN)), storage.read_settings(folder)
    calibration.calibrate(folder, examples)
    assert storage.read_settings(folder) == before  # too few questions

    monkeypatch.setattr(calibration, "FEWEST", 100)
    monkeypatch.setattr(calibration, "credit", lambda *_: 0.6)
    calibration.calibrate(folder, examples)
    scores = [each["score"] for each in evaluation.answer_all(models.load(folder), examples).values()]
    assert np.mean(scores) == pytest.approx(0.6, abs=0.02)
    assert (
        dataclasses.replace(storage.read_settings(folder)[1], score_exponent=before[1].score_exponent)
        == before[1]
    )


def test_the_exponent_changes_scores_and_no_answer_or_order(reader):
    pairs = [(each.question, "Sheep graze. " * 150 + each.context) for each in read_examples(DEV)]
    pairs.append(("Which emperor wrote the Meditations?", pairs[0][1]))
    plain, raised = (
        [each for row in which.stream(pairs, 5, handle_impossible_answer=True) for each in row]
        for which in (models.load(score_exponent=1.0), reader)
    )
    exponent = reader.model.architecture.score_exponent
    assert exponent != 1 and any(not each["answer"] for each in plain)
    assert raised == [each | {"score": pytest.approx(each["score"] ** exponent, rel=1e-4)} for each in plain]

import dataclasses
import shutil

import numpy as np
import pytest
import tensorflow as tf

import models
from data_pipeline.examples import Answer, Example
from data_pipeline.loading import read_examples
from models import calibration, evaluation, metrics, storage
from models.answering import calibrated
from models.job import make_job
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
    monkeypatch.setattr(evaluation, "score", lambda *_: {"exact_match": 40})
    monkeypatch.setattr(calibration, "credit", lambda *_: 0.6)
    calibration.calibrate(folder, examples)
    for changes, mean in (({}, 0.6), ({"score_people": 1}, 0.4)):
        answers = evaluation.answer_all(models.load(folder, **changes), examples).values()
        assert np.mean([each["score"] for each in answers]) == pytest.approx(mean, abs=0.02)
    fitted = {name: getattr(before[1], name) for name in ("score_exponent", "score_people")}
    assert dataclasses.replace(storage.read_settings(folder)[1], **fitted) == before[1]


def test_a_reader_from_before_score_people_scores_by_its_exponent_alone(tmp_path):
    folder = shutil.copytree(storage.find("bidaf"), tmp_path / "reader")
    path = folder / storage.SETTINGS
    path.write_text("".join(line for line in path.read_text().splitlines() if "score_people" not in line))
    old, plain = models.load(folder), models.load(score_exponent=1)
    pair = "Who built it?", "Ada built it in 1843."
    assert old(*pair)["score"] == pytest.approx(
        plain(*pair)["score"] ** old.model.architecture.score_exponent
    )


def test_an_exponent_of_ones_own_replaces_the_whole_calibration():
    def people(**settings):
        return make_job(None, None, "bidaf", settings).architecture.score_people

    assert people(score_exponent=0.5) == 1 < people() != people(score_exponent=0.5, score_people=4) == 4


def test_the_calibrated_score_holds_at_both_ends():
    scores = calibrated(tf.constant([0, 1e-30, 0.25, 1, 1.000001]), 0.5, 2).numpy()
    assert scores == pytest.approx([0, 2e-15, 0.75, 1, 1], rel=1e-5, abs=0)


def test_calibration_changes_scores_and_no_answer_or_order(reader):
    pairs = [(each.question, "Sheep graze. " * 150 + each.context) for each in read_examples(DEV)]
    pairs.append(("Which emperor wrote the Meditations?", pairs[0][1]))
    plain, raised = (
        [each for row in which.stream(pairs, 5, handle_impossible_answer=True) for each in row]
        for which in (models.load(score_exponent=1.0), reader)
    )
    exponent, people = reader.model.architecture.score_exponent, reader.model.architecture.score_people
    assert exponent != 1 != people and any(not each["answer"] for each in plain)
    assert raised == [
        each | {"score": pytest.approx(1 - (1 - each["score"] ** exponent) ** people, rel=1e-4)}
        for each in plain
    ]

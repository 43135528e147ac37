import gzip
import json

import pytest

from models.metrics import exact_match, f1, score


@pytest.mark.parametrize(
    ("prediction", "references", "expected_match", "expected_f1"),
    [
        ("The  Eiffel Tower!", ["eiffel tower"], 1, 1),
        ("tower eiffel", ["eiffel tower"], 0, 1),
        ("in Paris, France", ["Paris"], 0, 1 / 2),
        ("red red red", ["red red blue blue"], 0, 4 / 7),
        ("north Africa", ["Asia", "Africa", "in north Africa"], 0, 4 / 5),
        ("well-known", ["well known"], 0, 0),
        ("theatre", ["atre"], 0, 0),
        ("“Paris”", ["Paris"], 0, 0),
        ("", ["Paris"], 0, 0),
        ("the", ["."], 1, 0),
        ("", [], 1, 1),
        ("The.", [], 1, 1),
        ("Paris", [], 0, 0),
    ],
)
def test_one_answer(prediction, references, expected_match, expected_f1):
    assert exact_match(prediction, references) == expected_match
    assert f1(prediction, references) == pytest.approx(expected_f1)


def test_missing_predictions_score_zero_and_extra_ones_are_ignored():
    result = score({"a": "red", "other": "blue"}, {"a": ["red"], "b": ["blue"]})
    assert result == {"exact_match": 50, "f1": 50, "count": 2, "missing": 1}


def test_a_missing_prediction_is_not_an_abstention():
    assert score({}, {"a": []})["f1"] == 0


def test_no_questions():
    assert score({}, {}) == {"exact_match": 0, "f1": 0, "count": 0}


def test_an_unanswerable_question_brings_the_2_0_rules():
    predictions = {"a": "", "b": "", "c": "red"}
    references = {"a": [".", "Paris"], "b": ["the"]}
    assert score(predictions, references) == {"exact_match": 100, "f1": 0, "count": 2}
    assert score(predictions, references | {"c": []}) == pytest.approx(
        {"exact_match": 100 / 3, "f1": 100 / 3, "count": 3}
        | {"has_answer_exact_match": 50, "has_answer_f1": 50, "has_answer_count": 2}
        | {"no_answer_exact_match": 0, "no_answer_f1": 0, "no_answer_count": 1}
    )


@pytest.mark.parametrize(
    ("version", "system", "expected"),
    [
        ("v1.1", "match-lstm-ensemble", (67.635, 76.756, None)),
        ("v1.1", "bert-ensemble", (86.206, 92.196, None)),
        ("v1.1", "logistic-regression", (40.142, 50.982, 13)),
        ("v2.0", "bert-single", (78.742, 81.775, None)),
    ],
)
def test_published_results(public_data, version, system, expected):
    def read(name):
        return json.loads(gzip.decompress((public_data / f"{name}.json.gz").read_bytes()))

    references = {
        question["id"]: [answer["text"] for answer in question["answers"]]
        for article in read(f"squad-{version}-dev")["data"]
        for paragraph in article["paragraphs"]
        for question in paragraph["qas"]
    }
    result = score(read(f"predictions/{version}-{system}"), references)
    assert (round(result["exact_match"], 3), round(result["f1"], 3), result.get("missing")) == expected

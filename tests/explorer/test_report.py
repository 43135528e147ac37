import json
import subprocess
import sys

import pytest

from data_pipeline.examples import Answer, Example
from data_pipeline.loading import read_examples
from explorer.analysis import analyse
from explorer.report import render
from tests.explorer.conftest import MARKUP

CONTEXT = "one two three four. Five six seven eight."


def report(*flags):
    command = [sys.executable, "-X", "importtime", "-m", "explorer.report", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_figures_of_a_case_worked_out_by_hand():
    truths = {"a": "one", "b": "two three", "c": "eight", "d": None}
    examples = [
        Example(key, "Who?", CONTEXT, (Answer(text, None),) if text else ()) for key, text in truths.items()
    ]
    given = {"a": ("one", 0.95), "b": ("two", 0.55), "c": ("one", 0.05), "d": ("", 1.0)}
    result = analyse(
        examples, {key: {"answer": text, "score": score} for key, (text, score) in given.items()}
    )

    assert result["summary"]["f1"] == pytest.approx(100 * (2 + 2 / 3) / 4)
    assert result["summary"]["share_at_zero"] == 25
    assert result["f1_distribution"] == {"zero": 1, "tenths": [0, 0, 0, 0, 0, 0, 1, 0, 0, 0], "one": 2}
    assert [row[:3] for row in result["answer_lengths"][:2]] == [[1, 0, 0], [0, 2, 1]]
    assert result["answer_ends"] == {"width": 1, "counts": [0, 1, 0, 1, 0, 0, 0, 0, 1]}
    assert result["f1_by_position"]["f1"][0] > 80 > 20 > result["f1_by_position"]["f1"][-1]
    assert [(row["score"], row["exact_match"]) for row in result["calibration"]] == [
        (0.05, 0),
        (0.55, 0),
        (0.975, 100),
    ]
    assert sum(kind["f1_lost"] for kind in result["errors"]) == pytest.approx(100 - result["summary"]["f1"])
    assert result["errors"][0]["examples"][0]["excerpt"] == [
        {"text": "one ", "marks": []},
        {"text": "two", "marks": ["predicted", "true"]},
        {"text": " three", "marks": ["true"]},
        {"text": " four.", "marks": []},
    ]


@pytest.mark.parametrize("answers", [(), (Answer("one", 0),)])
def test_a_single_right_answer_makes_a_page(answers):
    result = analyse([Example("a", "Who?", CONTEXT, answers)], {"a": {"answer": "one" if answers else ""}})
    assert "Every answer is an exact match" in render(result)
    assert "NaN" not in json.dumps(result)


def test_a_predictions_file_needs_no_tensorflow_and_has_no_scores(data_file, tmp_path):
    predictions = tmp_path / "predictions.json"
    predictions.write_text(json.dumps({each.id: "1843" for each in read_examples(data_file)}))
    result = report(
        f"--data_file={data_file}", f"--predictions_file={predictions}", f"--output_file={tmp_path}/r.html"
    )
    assert result.returncode == 0
    assert "tensorflow" not in result.stderr
    assert json.loads((tmp_path / "r.json").read_text())["summary"]["exact_match"] == pytest.approx(300 / 28)
    assert "A predictions file has no scores" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "why"), [("p.html", "would be overwritten"), ("r.json", "must end in .html")]
)
def test_the_json_file_overwrites_neither_an_input_nor_the_page(data_file, tmp_path, name, why):
    (predictions := tmp_path / "p.json").write_text("{}")
    result = report(
        f"--data_file={data_file}", f"--predictions_file={predictions}", f"--output_file={tmp_path / name}"
    )
    assert why in result.stderr.splitlines()[-1]
    assert predictions.read_text() == "{}"


def test_a_readers_page_stands_alone_and_keeps_markup_as_text(page, data_file, tmp_path):
    output = tmp_path / "r.html"
    assert report(f"--data_file={data_file}", "--reader=bidaf", f"--output_file={output}").returncode == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(output.as_uri())
    assert page.locator(".chart .cartesianlayer").count() == 10
    assert MARKUP in page.locator("article h3").first.text_content()
    assert MARKUP in page.locator(".excerpt").first.text_content()
    assert page.locator("main img, main b").count() == 0
    assert [each for each in requests if not each.startswith("data:")] == [output.as_uri()]

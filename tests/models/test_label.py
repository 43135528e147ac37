import json
from types import SimpleNamespace

import pytest

from data_pipeline.errors import InputError
from data_pipeline.examples import Example
from data_pipeline.loading import read_examples
from models import label
from models.teacher import Teacher
from tests.helpers import DEV, error_of

pytest.importorskip("transformers", reason="the teacher extra is not installed")
TEACHER = "deepset/tinyroberta-squad2"
CONTEXT = "🙂 The café in Liège was built by Ada Lovelace in 1843."


@pytest.fixture(scope="module")
def teacher():
    return Teacher(TEACHER)


@pytest.fixture
def run(teacher, monkeypatch, tmp_path):
    """The command, in this process so that the teacher is loaded once."""

    def run(data_file, **changes):
        values = {"teacher": TEACHER, "data_file": str(data_file), "output_file": str(tmp_path / "out.jsonl")}
        monkeypatch.setattr(
            label,
            "FLAGS",
            SimpleNamespace(**values | {"fill_blanks": False, "precision": "float32"} | changes),
        )
        label.main()
        return list(read_examples(tmp_path / "out.jsonl"))

    monkeypatch.setattr(label, "Teacher", lambda *_: teacher)
    return run


def write(path, *records):
    path.write_text("".join(json.dumps({"context": CONTEXT} | each) + "\n" for each in records))
    return path


@pytest.mark.parametrize("before", ["", "The clerk filed the usual forms on the usual day. " * 120])
def test_offsets_are_code_points_in_any_window(before, teacher):
    [verdict] = teacher.read([Example("", "Who built the café? " + "\ud800", before + CONTEXT, ())])
    start = len(before) + CONTEXT.index("Ada")
    assert (verdict.answer.text, verdict.answer.start) == ("Ada Lovelace", start)
    assert [side[0][0] for side in verdict.soft] == [start, start + len("Ada Lovelace")]
    assert all(0.9 < sum(p for _, p in side) < 1.01 and len(dict(side)) == 8 for side in verdict.soft)


def test_odd_rows_do_not_stop_the_others(teacher):
    rows = [("", CONTEXT), ("Who?", " "), ("Who " * 900, CONTEXT), ("When was it built?", CONTEXT)]
    verdicts = teacher.read([Example("", *row, ()) for row in rows])
    assert verdicts[1] == (None, None) and verdicts[3].answer.text == "1843"


def test_true_labels_stay_and_the_teacher_fills_the_rest(run, tmp_path):
    path = write(
        tmp_path / "data.jsonl",
        {"question": "Who built it?", "answer": "Ada"},
        {"question": "When was it built?", "answer": ""},
        {"question": "When was it built?"},
        {"question": "How many moons has Mars?"},
    )
    examples = run(path)
    assert [[a.text for a in each.answers] for each in examples] == [["Ada"], [], ["1843"], []]
    assert [bool(each.soft_labels) for each in examples] == [True, False, True, False]
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["model_labelled"] for line in lines] == [False, False, True, True]
    (tmp_path / "out.jsonl").unlink()
    assert run(path, fill_blanks=True)[1].answers[0].text == "1843"


def test_a_file_of_only_blanks_is_unlabelled(run, tmp_path):
    [example] = run(write(tmp_path / "data.jsonl", {"question": "When was it built?", "answers": []}))
    assert example.answers[0].text == "1843"


def test_a_file_of_unanswerable_questions_beside_others_keeps_its_labels(run, tmp_path):
    write(tmp_path / "a.jsonl", {"question": "Who built it?", "answer": "Ada"})
    write(tmp_path / "b.jsonl", {"question": "When was it built?", "is_impossible": True})
    assert [len(each.answers) for each in run(tmp_path / "?.jsonl")] == [1, 0]
    with pytest.raises(InputError, match="has a teacher's labels already"):
        run(tmp_path / "out.jsonl", output_file=str(tmp_path / "again.jsonl"))


def test_a_stopped_run_resumes_and_a_finished_one_is_kept(run, teacher, tmp_path, monkeypatch):
    whole, output, asked, read = run(DEV), tmp_path / "out.jsonl", [], teacher.read
    lines = output.read_bytes().splitlines(keepends=True)
    output.rename(tmp_path / "out.jsonl.partial").write_bytes(b"".join(lines[:-2]) + lines[-2][:50])
    monkeypatch.setattr(teacher, "read", lambda examples: asked.extend(examples) or read(examples))
    for _ in range(2):
        assert [(each.id, each.answers) for each in run(DEV)] == [(each.id, each.answers) for each in whole]
        assert [each.id for each in asked] == [each.id for each in whole[-2:]]
    with pytest.raises(InputError, match="line 1, is not from this data and this teacher"):
        run(DEV, teacher="another")


@pytest.mark.parametrize("content", ["", "notes", "notes\n"])
def test_another_file_is_left_alone(content, run, tmp_path):
    (tmp_path / "out.jsonl").write_text(content)
    with pytest.raises(InputError, match="choose another --output_file"):
        run(DEV)
    assert (tmp_path / "out.jsonl").read_text() == content


def test_a_model_that_cannot_answer_is_refused(tmp_path):
    flags = (
        "--teacher=sentence-transformers/all-MiniLM-L6-v2",
        f"--data_file={DEV}",
        f"--output_file={tmp_path}/out",
    )
    assert "was not trained to answer" in error_of("-m", "models.label", *flags)
    assert not list(tmp_path.iterdir())

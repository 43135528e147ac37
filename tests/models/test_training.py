import dataclasses
import errno
import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import models
from data_pipeline.errors import InputError
from data_pipeline.holdout import article_of, held_out_articles
from data_pipeline.loading import read_examples
from models import calibration, evaluation, run_folder, storage
from models.job import make_job
from models.run_folder import CHECKPOINT, HISTORY
from models.trainer import Trainer
from models.training import train
from tests.helpers import DEV, TRAIN, python
from tests.models.runs import SETTINGS, assert_same_arrays, flags


@pytest.fixture(scope="module")
def run(vectors_file):
    def run(folder, train_file=TRAIN, **changes):
        job = make_job("bidaf", None, None, SETTINGS | {"word_vectors": vectors_file} | changes)
        return train(job, train_file, folder, checkpoint_seconds=0)

    return run


@pytest.fixture(scope="module")
def finished(vectors_file, tmp_path_factory):
    """A run that was never stopped, and what it printed."""
    folder = tmp_path_factory.mktemp("finished")
    result = python("-m", "models.train", *flags(folder, vectors_file, dev_file=DEV))
    assert result.returncode == 0, result.stderr
    return folder, result.stderr


@pytest.fixture
def copy(finished, tmp_path):
    return Path(shutil.copytree(finished[0], tmp_path / "copy"))


def test_a_run_shows_and_keeps_what_people_expect(finished):
    folder, printed = finished
    assert printed.startswith(
        "Examples: 114 read, 0 mended, 0 left out\nTraining on 104 examples, with 10 held out"
    )
    assert all(
        each in printed for each in ("examples/s", "loss=", "Epoch 3: loss", "dev_f1", "held_out_exact_match")
    )
    assert [entry["step"] for entry in json.loads((folder / HISTORY).read_text())] == [6, 12, 18]
    record = json.loads((folder / "run.json").read_text())["settings"]
    assert record["seed"] == 3 and len(record["train_file_sha256"][0]) == 64
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert b"held_out_f1" in next((folder / "logs").iterdir()).read_bytes()


EVERY_ACCIDENT = [
    "KILL:during:run.json",
    "KILL:step:3",
    f"KILL:during:{CHECKPOINT}",
    f"KILL:during:{storage.WEIGHTS}",
    f"KILL:after:{storage.SETTINGS}",
    "TERM:step:8",
    "INT:step:13",
    f"KILL:during:{HISTORY}",
]


@pytest.mark.parametrize(
    "accidents",
    [
        pytest.param([f"KILL:during:{storage.WEIGHTS}", "TERM:step:8"], id="twice"),
        pytest.param(EVERY_ACCIDENT, id="every way", marks=pytest.mark.slow),
    ],
)
def test_a_run_that_is_killed_again_and_again_ends_the_same(accidents, finished, vectors_file, tmp_path):
    for accident in accidents:
        name, moment, target = accident.split(":")
        every = 0 if name == "KILL" else 3600
        result = python(
            "-m",
            "tests.models.runs",
            accident,
            *flags(tmp_path, vectors_file, dev_file=DEV, checkpoint_seconds=every),
        )
        assert result.returncode == (-9 if name == "KILL" else 128 + getattr(signal, f"SIG{name}")), (
            result.stderr
        )
        if moment == "step":
            assert storage.read_arrays(tmp_path / CHECKPOINT)["step"] >= int(target)
    assert python("-m", "models.train", *flags(tmp_path, vectors_file, dev_file=DEV)).returncode == 0
    for name in (storage.WEIGHTS, CHECKPOINT):
        assert_same_arrays(tmp_path / name, finished[0] / name)
    assert (tmp_path / HISTORY).read_text() == (finished[0] / HISTORY).read_text()


def test_the_best_held_out_epoch_is_kept_and_patience_stops_the_run(run, tmp_path, monkeypatch):
    scores, weights = iter([10, 30, 20, 25, 99, 0, 0, 0]), []

    def predict(reader, examples):
        assert set(map(article_of, examples)) == held_out_articles(read_examples(TRAIN), 0.05)
        weights.append(reader.model.head.kernel.numpy())

    monkeypatch.setattr(evaluation, "predict", predict)
    monkeypatch.setattr(evaluation, "score", lambda *_: {"exact_match": 0, "f1": next(scores)})
    assert len(run(tmp_path, epochs=9, patience=2)) == 4
    np.testing.assert_array_equal(models.load(tmp_path).model.head.kernel, weights[1])
    assert not np.array_equal(weights[1], weights[3])
    assert len(run(tmp_path, epochs=9, patience=3)) == 8


def test_a_run_resumes_with_its_own_vectors(run, vectors_file, finished, tmp_path, monkeypatch):
    source = Path(shutil.copy(vectors_file, tmp_path / "vectors.txt"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(evaluation, "predict", lambda *_: 1 / 0)
        run(tmp_path / "run", word_vectors=str(source))
    source.write_text("other 1 2 3\n")
    run(tmp_path / "run", word_vectors=str(source))
    assert_same_arrays(tmp_path / "run" / storage.WEIGHTS, finished[0] / storage.WEIGHTS)


@pytest.mark.parametrize(("given", "wanted"), [({}, (60, 90)), ({"max_answer_len": 9, "overlap": 8}, (9, 8))])
def test_long_answers_make_room_for_themselves(given, wanted):
    architecture = make_job(None, None, None, given).fitted_to(np.array([60] * 9)).architecture
    assert (architecture.max_answer_len, architecture.overlap) == wanted


def test_more_epochs_continue_a_finished_run(run, copy):
    assert [entry["step"] for entry in run(copy, epochs=4)] == [6, 12, 18, 24]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learning_rate": 0.5}, "--learning_rate was 0.003 and is 0.5"),
        ({"epochs": 2}, "--epochs was 3 and is 2"),
        ({"train_file": DEV}, "--train_file had other contents"),
    ],
)
def test_another_run_is_refused_and_changes_nothing(changes, message, run, copy, finished):
    with pytest.raises(InputError, match=message):
        run(copy, **changes)
    assert (copy / "run.json").read_text() == (finished[0] / "run.json").read_text()


def test_a_reader_without_its_checkpoint_is_not_trained_over(run, copy):
    (copy / CHECKPOINT).unlink()
    with pytest.raises(InputError, match="--init_from"):
        run(copy)


@pytest.mark.parametrize("name", ["notes.txt", "run.json"])
def test_a_folder_of_something_else_is_left_alone(name, run, tmp_path):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="holds something other"):
        run(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_two_runs_cannot_share_a_folder(run, tmp_path):
    with (
        run_folder.claim(tmp_path, {"train_file_sha256": []}),
        pytest.raises(InputError, match="another run is using"),
    ):
        run(tmp_path)


def test_a_full_disk_leaves_the_last_checkpoint(run, copy, finished, monkeypatch):
    def full(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(InputError, match=r"cannot write .*checkpoint.safetensors: No space left on device"):
        run(copy, epochs=4)
    assert_same_arrays(copy / CHECKPOINT, finished[0] / CHECKPOINT)
    assert not list(copy.glob("*.partial"))


def test_a_loss_that_is_not_finite_leaves_the_last_checkpoint(run, tmp_path, monkeypatch):
    advance = Trainer.advance

    def spoil(self, stop):
        if self.step == 2:
            self.model.head.kernel.assign(self.model.head.kernel * np.nan)
        return advance(self, stop)

    monkeypatch.setattr(Trainer, "advance", spoil)
    with pytest.raises(InputError, match="not finite at step 3"):
        run(tmp_path)
    assert storage.read_arrays(tmp_path / CHECKPOINT)["step"] == 2


@pytest.mark.slow
def test_fine_tuning_learns_long_contexts_long_answers_and_no_answer(reader, tmp_path):
    filler = "The clerk filed the usual forms on the usual day. " * 40
    motto = (
        "go slowly over the hills and never leave a friend behind in the rain or in the snow or in the dark"
    )
    context = f"{filler}Zork blip: {motto}. {filler}The hall was built in 1901."
    rows = [
        {"question": "Quux?", "context": context, "answer": motto},
        {"question": "When was the hall built?", "context": context, "answer": ""},
    ]
    (tmp_path / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows * 4))
    train(
        make_job(None, None, "bidaf", {"max_steps": 30, "batch_size": 8}),
        str(tmp_path / "data.jsonl"),
        tmp_path / "out",
    )
    before, after = (
        [each["answer"] for each in r(rows, handle_impossible_answer=True)]
        for r in (reader, models.load(tmp_path / "out"))
    )
    assert before[1] == "1901" and after == [motto, ""]
    assert (tmp_path / "out" / storage.VECTORS).read_bytes() == (
        storage.find("bidaf") / storage.VECTORS
    ).read_bytes()


def test_a_run_ends_by_calibrating_on_the_held_out_questions(run, copy, monkeypatch, capsys):
    monkeypatch.setattr(calibration, "FEWEST", 10)
    monkeypatch.setattr(calibration, "_hundredths", lambda setting: [2.0])
    run(copy)
    assert storage.read_settings(copy)[1].score_exponent == 2
    assert "Calibrated on 10 questions, to a score_exponent of 2.0" in capsys.readouterr().err


def test_a_reader_learns_from_a_teachers_labels(run, tmp_path):
    context = "Ada built it in 1843."
    soft = {"starts": [[16, 1]], "ends": [[20, 1]]}
    row = {"question": "Who?", "context": context, "answer": "Ada", "soft_labels": soft}
    (tmp_path / "data.json").write_text(json.dumps([row] * 8))
    settings = {"max_steps": 60, "negatives": 0, "learning_rate": 0.03, "teacher_weight": 0.9}
    run(tmp_path / "run", str(tmp_path / "data.json"), **settings | {"batch_size": 1})
    assert models.load(tmp_path / "run")("Who?", context)["answer"] == "1843"


def test_the_paper_mpcm_gets_its_length_prior_and_its_cut(vectors_file, tmp_path, capsys):
    settings = {
        "word_vectors": vectors_file,
        "hidden_size": 4,
        "max_steps": 1,
        "holdout": 0,
        "context_cut": 30,
    }
    train(make_job("mpcm", "paper", None, settings | {"precision": "mixed_bfloat16"}), TRAIN, tmp_path)
    left_out = int(capsys.readouterr().err.partition(" left out, answer past word 30")[0].split()[-1])
    assert models.load(tmp_path).model.decoder.counts.numpy().sum() == 114 - left_out > 0


def test_a_bad_row_is_reported_and_left_out_even_if_its_article_is_held_out(run, tmp_path, capsys):
    examples = list(read_examples(TRAIN))
    held = next(each for each in examples if article_of(each) in held_out_articles(examples, 0.05))
    rows = [dataclasses.asdict(each) for each in examples]
    rows.append(dataclasses.asdict(held) | {"id": "typo", "answers": "nowhere in it"})
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    run(tmp_path / "reader", str(tmp_path / "rows.json"), max_steps=1)
    assert (
        "answer not in the context: typo\nTraining on 104 examples, with 10 held" in capsys.readouterr().err
    )


def test_fine_tuning_learns_the_length_prior_that_loading_lacks(tmp_path):
    with pytest.raises(InputError, match="has no prior on lengths"):
        models.load("bidaf", decoder="rescored")
    train(make_job(None, None, "bidaf", {"decoder": "rescored", "max_steps": 1, "holdout": 0}), DEV, tmp_path)
    assert models.load(tmp_path).model.decoder.counts.numpy().sum() == 28

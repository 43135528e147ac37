import functools
import hashlib
import http.server
import json
import os
import pty
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from data_pipeline.examples import Example
from models import cli, terminal
from tests.helpers import DEV, TRAIN, environment, error_of, output_of, python

QUESTION = "--question=When was it built?"
COMMANDS = ["models.train", "models.evaluate", "models.predict", "export", "explorer", "explorer.report"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_needs_no_tensorflow(command):
    result = python("-X", "importtime", "-m", command, "--help")
    assert "flags:" in result.stdout and "absl" in result.stderr and "tensorflow" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["models.train", "--model=bert"], "unknown model 'bert': choose bidaf or mpcm"),
        (["models.train", "--epochs=0"], "epochs must be at least 1"),
        (["models.train", "--epochs=many"], "--epochs=many"),
        (["models.train", "--epoch=3"], "epoch"),
        (["models.train", "mpcm"], "unexpected argument 'mpcm'"),
        (["models.train", "--window=50", "--overlap=50"], "overlap (50) must be smaller than window (50)"),
        (["models.train", "--train_file=absent.json"], "'absent.json': no such file"),
        (["models.train", "--train_file=bad.json"], "bad.json, line 1"),
        (["models.train", "--init_from=bidaf", "--model=mpcm"], "the reader in --init_from is bidaf"),
        (["models.train", "--init_from=bidaf", "--word_vectors=other"], "--word_vectors cannot change"),
        (["models.train", f"--train_file={TRAIN}", "--strategy=multi_worker"], "TF_CONFIG"),
        (["models.evaluate"], "data_file"),
        (["models.evaluate", f"--data_file={DEV}", "--reader=absent"], "no reader 'absent'"),
        (["models.evaluate", f"--data_file={DEV}", "--reader=."], "is not a reader"),
        (["models.evaluate", f"--data_file={DEV}", "--predictions_file=other.json"], "none of its ids"),
        (["models.evaluate", f"--data_file={DEV}", f"--predictions_file={DEV}"], "is not a string"),
        (["models.evaluate", "--data_file=bad.json", "--output_file=bad.json"], "would be overwritten"),
        (["models.evaluate", f"--data_file={DEV}", "--output_file=p.json.gz"], "will be plain JSON"),
        (["models.evaluate", f"--data_file={DEV}", "--output_file=p.xlsx"], "will be plain JSON"),
        (["models.predict", QUESTION], "give --question with one of"),
        (["models.predict", QUESTION, "--context_file=absent.txt"], "cannot read absent.txt"),
        (["models.predict", QUESTION, "--context=x", "--top_k=0"], "top_k"),
        (["export", "--output_dir=."], "holds something other than exported versions"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, tmp_path):
    (tmp_path / "bad.json").write_text('{"data": [')
    (tmp_path / "other.json").write_text('{"other id": "answer"}')
    assert message in error_of("-m", *arguments, cwd=tmp_path)


def test_training_with_no_network_names_the_flag(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {
            "SPANZOO_CACHE": str(tmp_path),
            "SPANZOO_SQUAD_URL": f"http://127.0.0.1:{closed.getsockname()[1]}/",
        }
        assert "--train_file" in error_of("-m", "models.train", "--model=mpcm", env=env, cwd=tmp_path)


def test_training_with_no_other_flag_downloads_squad(tmp_path):
    files = {"train": Path(TRAIN).read_bytes(), "dev": Path(DEV).read_bytes()}
    for split, data in files.items():
        (tmp_path / f"{split}-v1.1.json").write_bytes(data)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    checksums = {split: hashlib.sha256(data).hexdigest() for split, data in files.items()}
    script = f"""
import runpy, data_pipeline.download
data_pipeline.download.SQUAD_SHA256.update({checksums})
runpy.run_module("models.train", run_name="__main__")
"""
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        env = {
            "SPANZOO_CACHE": str(tmp_path / "cache"),
            "SPANZOO_SQUAD_URL": f"http://127.0.0.1:{server.server_port}/",
        }
        result = python("-c", script, "--model=mpcm", env=env, cwd=tmp_path)
        server.shutdown()
    assert result.returncode == 0 and "dev_f1" in result.stderr, result.stderr
    assert json.loads((tmp_path / "runs/mpcm-tuned/reader.json").read_text())["model"] == "mpcm"


@pytest.mark.parametrize(
    ("training", "cores", "given", "wanted"),
    [(True, 2, None, "1"), (True, 2, "2", "2"), (True, 8, None, None), (False, 2, None, None)],
)
def test_training_on_two_cores_gives_each_op_one_thread(training, cores, given, wanted, monkeypatch):
    monkeypatch.setattr(os, "environ", {"TF_NUM_INTRAOP_THREADS": given} if given else {})
    monkeypatch.setattr(os, "process_cpu_count", lambda: cores)
    cli.start_tensorflow(training)
    assert os.environ.get("TF_NUM_INTRAOP_THREADS") == wanted


def test_evaluate_names_a_question_that_cannot_be_read(tmp_path):
    (tmp_path / "q.csv").write_text(
        "id,question,context,answer\na,Who built it?,Ada built it.,Ada\nb,Who?,,Ada\n"
    )
    result = python("-m", "models.evaluate", "--data_file=q.csv", cwd=tmp_path)
    assert json.loads(result.stdout)["f1"] == 50
    assert result.stderr.startswith('1 could not be read, and count as "": the first is b (')


def test_another_package_that_is_run_as_a_command_gets_the_models_registered(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__init__.py").write_text("import models")
    (tmp_path / "app/__main__.py").write_text("import sys; print(int('models.bidaf' in sys.modules))")
    assert output_of("-m", "app", "-m", "models.train", cwd=tmp_path) == [1]


def test_evaluate_scores_its_own_predictions_the_same(tmp_path):
    command = "-m", "models.evaluate", f"--data_file={DEV}"
    [scores] = output_of(*command, "--reader=mpcm", f"--output_file={tmp_path / 'p.json'}")
    assert scores["count"] == 28 and 50 < scores["exact_match"] <= scores["f1"] <= 100
    assert output_of(*command, "--predictions_file=~/p.json", env={"HOME": str(tmp_path)}) == [scores]


def test_predict_reads_a_context_file_as_it_is_prunes_it_and_prints_nothing_else(tmp_path):
    context = "Café\r\n" + "Sheep graze. " * 300 + "It was built in 1843."
    (tmp_path / "c.txt").write_bytes(context.encode("utf-8-sig"))
    flags = "--context_file=c.txt", "--max_windows=1", "--top_k=1000", "--max_answer_len=1"
    result = python("-m", "models.predict", QUESTION, *flags, cwd=tmp_path, env={"LC_ALL": "C"})
    best = json.loads(result.stdout)
    assert (best["answer"], best["start"], result.stderr) == ("1843", context.index("1843"), "")
    assert len(best["answers"]) <= 256


def test_predict_answers_each_line_as_it_arrives_until_a_bad_one():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "models.predict"], env=environment(), text=True, **pipes
    ) as process:
        for year in ("1843", "1901"):
            print(
                json.dumps({"id": year, "question": "When?", "context": f"It was in {year}."}),
                file=process.stdin,
                flush=True,
            )
            assert json.loads(process.stdout.readline()).items() >= {"id": year, "answer": year}.items()
        assert "standard input, line 3" in process.communicate("{oops\n")[1]
    assert process.returncode == 1


def test_a_terminal_shows_the_answer_in_its_sentence():
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "models.predict",
        QUESTION,
        "--context=It is tall. It was built in 1843 of stone. Go!",
    ]
    subprocess.run(command, stdout=theirs, env=environment(NO_COLOR=""), check=True)
    assert os.read(ours, 999).decode().endswith("  It was built in \x1b[1;7m1843\x1b[0m of stone.\r\n")


def test_text_cannot_steer_the_terminal(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    answers = [{"answer": "b", "score": 0.5, "start": 6, "end": 7}, {"answer": "", "score": 0.25}]
    shown = terminal.show(Example("", "Who\x1b[2J?", "a\x9b2J\r\nb\x07 c", ()), answers)
    assert shown == "Who [2J?\n  0.50  a 2J [b] c\n  0.25  (no answer)"

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
TRAIN, DEV = (str(ROOT / "examples" / f"sample-{split}.json") for split in ("train", "dev"))
FIELDS = ("answer", "score", "start", "end")


def environment(**changes):
    """As a user has it: the checkout is importable, and nothing has silenced TensorFlow."""
    inherited = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    return inherited | {"PYTHONPATH": str(ROOT)} | changes


def python(*arguments, stdin="", env=None, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=environment(**env or {}),
        timeout=240,
        **options,
    )


def output_of(*arguments, **options):
    """The JSON lines that a command prints, which must succeed."""
    result = python(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.split("\n") if line]


def error_of(*arguments, **options):
    """The one line with which a command fails."""
    result = python(*arguments, **options)
    assert result.returncode != 0 and len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def uncalibrated(reader, answer):
    a = reader.model.architecture
    return (1 - (1 - answer["score"]) ** (1 / a.score_people)) ** (1 / a.score_exponent)

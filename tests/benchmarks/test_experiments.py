import json

import pytest

from benchmarks.variants import BUDGETS, EXPERIMENTS
from models.job import make_job
from tests.helpers import DEV, TRAIN, error_of, python


def test_the_list_has_a_name_a_line():
    assert python("-m", "benchmarks.experiments", "--list").stdout.splitlines() == list(EXPERIMENTS)


def test_every_experiment_is_a_run_of_its_own_on_the_equal_budget():
    jobs = []
    for name, experiment in EXPERIMENTS.items():
        job = make_job(experiment.model, "paper", None, experiment.settings)
        if not experiment.weights_of:
            jobs.append((job.model, job.architecture, job.training))
            assert "-paper" in name or job.training.epochs == BUDGETS[job.model]["epochs"]
    assert len(set(jobs)) == len(jobs)


@pytest.mark.parametrize(
    ("flag", "message"), [("--only=bert", "no experiment is called 'bert'"), ("--max_steps=0", "max_steps")]
)
def test_a_mistake_gets_one_line(flag, message, tmp_path):
    files = f"--train_file={TRAIN}", f"--dev_file={DEV}", f"--output_dir={tmp_path}"
    assert message in error_of("-m", "benchmarks.experiments", flag, *files)


@pytest.mark.slow
def test_a_decoder_reads_trained_weights_and_finished_work_is_skipped(vectors_file, tmp_path):
    flags = (
        f"--train_file={TRAIN}",
        f"--dev_file={DEV}",
        f"--output_dir={tmp_path}",
        f"--word_vectors={vectors_file}",
    )
    first, second = (
        python("-m", "benchmarks.experiments", "--only=mpcm-no-enforcement", "--max_steps=2", *flags)
        for _ in range(2)
    )
    assert "Running mpcm-full" in first.stderr and second.stderr == "mpcm-no-enforcement is finished\n"
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["mpcm-full"]
    f1 = json.loads((tmp_path / "mpcm-no-enforcement.json").read_text())["f1"]
    assert f"| `mpcm-no-enforcement` | {f1:.1f} |" in (tmp_path / "tables.md").read_text()
    assert "| 55.7 | 40.1 | as mpcm-full |" in second.stdout
    shorter = python("-m", "benchmarks.experiments", "--only=mpcm-full", "--max_steps=1", *flags)
    assert "--max_steps was 2 and is 1" in shorter.stderr

"""Runs the papers' experiments, and writes their tables to tables.md in the output folder.

    python -m benchmarks.experiments --list
    python -m benchmarks.experiments --train_file=train.json --dev_file=dev.json --output_dir=runs

The same command, run again, skips what is finished and resumes what is not.
"""

import fnmatch
import json
import sys
from pathlib import Path
from typing import Any

from absl import flags

from benchmarks.variants import EXPERIMENTS
from data_pipeline.errors import InputError
from data_pipeline.files import sha256
from data_pipeline.loading import read_examples, source_files
from models import cli, evaluation, storage
from models.job import Job, make_job

FLAGS = flags.FLAGS
TABLES = "tables.md"


def main() -> None:
    if FLAGS.list:
        return print("\n".join(EXPERIMENTS))
    if missing := [name for name in ("train_file", "dev_file", "output_dir") if FLAGS[name].value is None]:
        raise InputError(f"give --{missing[0]}, or --list")
    if unknown := [pattern for pattern in FLAGS.only if not fnmatch.filter(EXPERIMENTS, pattern)]:
        raise InputError(f"no experiment is called {unknown[0]!r}: see --list")
    folder = Path(FLAGS.output_dir).expanduser()
    for name in dict.fromkeys(
        name for pattern in FLAGS.only for name in fnmatch.filter(EXPERIMENTS, pattern)
    ):
        run(name, folder)
        with storage.atomically(folder / TABLES) as partial:
            partial.write_text(tables(folder), encoding="utf-8")
    print(tables(folder))


def job_of(name: str) -> Job:
    experiment = EXPERIMENTS[name]
    shared = {
        key: FLAGS[key].value for key in ("max_steps", "word_vectors", "precision") if FLAGS[key].present
    }
    return make_job(experiment.model, "paper", None, shared | experiment.settings)


def run(name: str, folder: Path) -> None:
    experiment, path = EXPERIMENTS[name], folder / f"{name}.json"
    trained = experiment.weights_of or name
    job = job_of(trained)
    record = (
        job.record(FLAGS.train_file)
        | experiment.settings
        | {"dev_file_sha256": list(map(sha256, source_files(FLAGS.dev_file)))}
    )
    if path.exists() and _read(path)["settings"] == json.loads(json.dumps(record)):
        return print(f"{name} is finished", file=sys.stderr)

    print(f"Running {name}", file=sys.stderr)
    examples = list(read_examples(FLAGS.dev_file))
    cli.start_tensorflow(training=True)
    from models.reader import load
    from models.training import train

    if experiment.weights_of:
        run(trained, folder)
        reader, history = load(folder / trained, **experiment.settings), []
    else:
        history = train(job, FLAGS.train_file, folder / name)
        reader = load(folder / name)
    scores = evaluation.score(evaluation.predict(reader, examples), examples)
    storage.write_json(path, scores | {"history": history, "settings": record})


def tables(folder: Path) -> str:
    """Markdown, with a row for each experiment that has finished."""
    rows: dict[str, list[str]] = {}
    for name, experiment in EXPERIMENTS.items():
        if (path := folder / f"{name}.json").exists():
            result = _read(path)
            ours = (f"{result[metric]:.1f}" for metric in ("f1", "exact_match"))
            paper = [f"{each:.1f}" for each in experiment.paper or ()] or ["", ""]
            steps = (
                f"{result['history'][-1]['step']:,}" if result["history"] else f"as {experiment.weights_of}"
            )
            cells = f"`{name}`", *ours, *paper, steps, Path(result["settings"]["word_vectors"]).name
            rows.setdefault(experiment.table, []).append(f"| {' | '.join(cells)} |\n")
    header = "| experiment | F1 | EM | paper's F1 | paper's EM | steps | vectors |\n" + "| --- " * 7 + "|\n"
    return "\n".join(f"### {title}\n\n{header}{''.join(lines)}" for title, lines in rows.items())


def _read(path: Path) -> dict[str, Any]:
    with storage.reading(path):
        return json.loads(path.read_bytes())


if __name__ == "__main__":
    flags.DEFINE_boolean("list", False, "Print the experiments' names.")
    flags.DEFINE_list("only", "*", "Names, which may hold a *.")
    flags.DEFINE_string("train_file", None, "SQuAD's training set.")
    flags.DEFINE_string("dev_file", None, "Scored once, after training.")
    flags.DEFINE_string("output_dir", None, "Gets a reader and a JSON file for each experiment.")
    flags.DEFINE_integer("max_steps", None, "The length of every run, in place of its epochs.", lower_bound=1)
    flags.DEFINE_string("word_vectors", None, "In place of each paper's GloVe.")
    flags.DEFINE_string("precision", None, "As in models.train.")
    cli.run(main)

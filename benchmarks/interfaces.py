"""Times every way in on the same questions, and contexts from 5 words to 50,000.

    python -m benchmarks.interfaces --data_file=dev-v1.1.json --count=10000

Start-up is left out of a rate: a command's time on one question is taken from its time on all of them.
"""

import dataclasses
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from absl import flags

from benchmarks import workload
from benchmarks.processes import report
from data_pipeline.loading import read_examples
from models import cli

FLAGS = flags.FLAGS


def seconds_of(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", *command, f"--reader={FLAGS.reader}"], capture_output=True, check=True
    )
    return time.perf_counter() - start


def time_questions(folder: Path) -> None:
    from benchmarks.served import open_export
    from export.publishing import publish

    reader = cli.load_reader(FLAGS.reader)
    ways = {
        "python": lambda pairs: list(reader.stream(pairs)),
        "saved model": open_export(publish(reader, folder)),
    }
    examples = list(itertools.islice(itertools.cycle(read_examples(FLAGS.data_file)), FLAGS.count))
    pairs = [(each.question, each.context) for each in examples]
    for name, ask in ways.items():
        single_ms = 1000 / workload.per_second(
            ask, workload.in_batches(pairs[:: len(pairs) // 64 + 1], 1), 64
        )
        start = time.perf_counter()
        for part in workload.in_batches(pairs, 1024):
            ask(part)
        report(way=name, per_s=len(pairs) / (time.perf_counter() - start), single_ms=single_ms)

    for name, part in (("one", examples[:1]), ("all", examples)):
        (folder / f"{name}.jsonl").write_text(
            "".join(json.dumps(dataclasses.asdict(each)) + "\n" for each in part)
        )
    for command, flag in (("models.predict", "input_file"), ("models.evaluate", "data_file")):
        one, everything = (seconds_of(command, f"--{flag}={folder / name}.jsonl") for name in ("one", "all"))
        report(way=command, per_s=(len(examples) - 1) / (everything - one), start_up_s=one)

    words = list(
        itertools.islice(itertools.cycle(" ".join(dict.fromkeys(c for _, c in pairs)).split()), 50_000)
    )
    for length in (5, 500, 5_000, 50_000):
        work = [[(question, " ".join(words[:length]))] for question, _ in pairs[:4]]
        report(
            words=length,
            **{f"{name}, ms": 1000 / workload.per_second(ask, work, 4) for name, ask in ways.items()},
        )


def time_training() -> None:
    import keras
    import tensorflow as tf

    from data_pipeline.alignment import Summary, align
    from models.job import make_job
    from models.span_model import corpus_for
    from models.trainer import Trainer

    examples, job = (
        workload.sample(FLAGS.data_file, 2048),
        make_job(None, None, FLAGS.reader, {"batch_size": 32, "negatives": 0}),
    )
    model = cli.load_reader(FLAGS.reader).model
    data = model.dataset(examples, negatives=0)
    model.compile(keras.optimizers.AdamW(global_clipnorm=3.0))
    trainer = Trainer(
        job,
        corpus_for(job.architecture, align(examples, Summary()), Summary()),
        model.vectors,
        tf.distribute.get_strategy(),
    )
    epochs = {
        "fit": lambda _: model.fit(data, verbose=0),
        "models.train": lambda _: [trainer.advance() for _ in range(trainer.batches.steps_per_epoch)],
        "the input pipeline alone": lambda _: sum(1 for _ in data),
    }
    for name, epoch in epochs.items():
        report(way=name, train_per_s=workload.per_second(epoch, [None], len(examples)))


def main() -> None:
    cli.start_tensorflow()
    with tempfile.TemporaryDirectory() as folder:
        time_questions(Path(folder))
    if FLAGS.training:
        time_training()


if __name__ == "__main__":
    flags.DEFINE_string("reader", "bidaf", "A bundled name or a folder.")
    flags.DEFINE_string("data_file", None, "Questions with their answers.", required=True)
    flags.DEFINE_integer("count", 10_000, "How many to ask. A shorter file is repeated.", lower_bound=64)
    flags.DEFINE_boolean("training", True, "Time fit and models.train too.")
    cli.run(main)

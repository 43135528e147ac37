"""Trains a reader. The same command, run again, resumes it.

    python -m models.train --model=mpcm
    python -m models.train --init_from=bidaf --train_file=mine.csv --output_dir=my-reader

A setting that is not given takes the recipe's value; docs/settings.md lists them.
"""

import dataclasses
from pathlib import Path

from absl import flags

from data_pipeline.errors import InputError
from data_pipeline.loading import source_files
from models import cli
from models.job import make_job
from models.recipes import MODELS
from models.settings import Architecture, Training

FLAGS = flags.FLAGS
SETTINGS = [*dataclasses.fields(Architecture), *dataclasses.fields(Training)]


def define_flags() -> None:
    flags.DEFINE_string("model", None, f"{' or '.join(MODELS)}. The default is bidaf.")
    flags.DEFINE_string("recipe", None, "tuned, the default, or paper.")
    flags.DEFINE_string("train_file", None, "Files or a glob. By default SQuAD 1.1, which is downloaded.")
    flags.DEFINE_string("dev_file", None, "Scored after each epoch, and never used to choose one.")
    flags.DEFINE_string("output_dir", None, "Becomes the reader. The default is runs/MODEL-RECIPE.")
    flags.DEFINE_string("init_from", None, "A reader to fine-tune: a bundled name or a folder.")
    flags.DEFINE_enum("strategy", "auto", ["auto", "mirrored", "multi_worker"], "auto uses every local GPU.")
    flags.DEFINE_float("checkpoint_seconds", 180, "The time between checkpoints.", lower_bound=0)
    by_type = {bool: "boolean", int: "integer", float: "float", str: "string", tuple: "list"}
    for field in SETTINGS:
        choices = f" <{'|'.join(field.metadata['choices'])}>" if field.metadata["choices"] else ""
        getattr(flags, f"DEFINE_{by_type[type(field.default)]}")(
            field.name, None, field.metadata["about"] + choices
        )


def main() -> None:
    given = {field.name: FLAGS[field.name].value for field in SETTINGS if FLAGS[field.name].present}
    job = make_job(FLAGS.model, FLAGS.recipe, FLAGS.init_from, given)
    kind = "fine-tuned" if job.init_from else FLAGS.recipe or "tuned"
    folder = Path(FLAGS.output_dir or f"runs/{job.model}-{kind}").expanduser()
    train_file, dev_file = FLAGS.train_file, FLAGS.dev_file
    if dev_file is not None:
        source_files(dev_file)
    if train_file is None:
        from data_pipeline.download import squad_file

        train_file, dev_file = str(squad_file("train")), dev_file or str(squad_file("dev"))
    if not (files := source_files(train_file)) or not all(path.is_file() for path in files):
        raise InputError("--train_file must name files, not a pipe, so that the run can be resumed")

    cli.start_tensorflow(training=True)
    from models.training import train

    train(job, train_file, folder, dev_file, FLAGS.strategy, FLAGS.checkpoint_seconds)


if __name__ == "__main__":
    define_flags()
    cli.run(main)

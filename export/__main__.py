"""Exports a reader as the next version of a SavedModel that goes from raw strings to answers.

python -m export --reader=bidaf --output_dir=served/bidaf
"""

from pathlib import Path

from absl import flags

from export.versions import check_folder
from models import cli

FLAGS = flags.FLAGS


def main() -> None:
    folder = Path(FLAGS.output_dir).expanduser()
    check_folder(folder)
    reader = cli.load_reader(FLAGS.reader, FLAGS.max_windows)
    from export.publishing import publish

    print(publish(reader, folder, FLAGS.top_k, FLAGS.max_answer_len, FLAGS.handle_impossible_answer))


flags.DEFINE_string("output_dir", None, "Gets the version folders 1, 2, and so on.", required=True)
cli.define_reader_flags(top_k=5)
cli.run(main)

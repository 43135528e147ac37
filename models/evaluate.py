"""Scores a reader, or a file of predictions, by SQuAD's rules. The last line printed is JSON.

python -m models.evaluate --reader=bidaf --data_file=dev-v1.1.json
"""

import json
from pathlib import Path

from absl import flags

from data_pipeline.errors import InputError
from data_pipeline.loading import read_examples, source_files
from models import cli, evaluation, storage

FLAGS = flags.FLAGS


def define_flags() -> None:
    flags.DEFINE_string("data_file", None, "Questions with their answers: files or a glob.", required=True)
    flags.DEFINE_string("reader", None, "A bundled name or a folder. The default is bidaf.")
    flags.DEFINE_string("predictions_file", None, "JSON of {id: answer}, to score in place of a reader.")
    flags.DEFINE_string("output_file", None, "Gets the predictions, as JSON of {id: answer}.")


def main() -> None:
    if FLAGS.reader and FLAGS.predictions_file:
        raise InputError("give --reader or --predictions_file, not both")
    output = FLAGS.output_file and cli.output_path(FLAGS.output_file, source_files(FLAGS.data_file))
    examples = list(read_examples(FLAGS.data_file))
    if FLAGS.predictions_file:
        predictions = evaluation.read_predictions(Path(FLAGS.predictions_file), examples)
    else:
        predictions = evaluation.predict(cli.load_reader(FLAGS.reader or "bidaf"), examples)
    if output:
        storage.write_json(output, predictions)
    print(json.dumps(evaluation.score(predictions, examples)))


if __name__ == "__main__":
    define_flags()
    cli.run(main)

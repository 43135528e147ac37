"""Fine-tunes a reader on most documents of a file, and scores it on the others, before and after.

python -m benchmarks.fine_tuning --data_file=COVID-QA.json
"""

import dataclasses
import json
import tempfile
import time
from pathlib import Path

from absl import flags

from benchmarks.processes import report
from data_pipeline.loading import read_examples
from models import cli, evaluation
from models.job import make_job

FLAGS = flags.FLAGS
UNSEEN = 4  # every fourth document


def main() -> None:
    examples = list(read_examples(FLAGS.data_file))
    reader = cli.load_reader(FLAGS.reader)
    from models.reader import load
    from models.training import train

    unseen_contexts = set(list(dict.fromkeys(each.context for each in examples))[::UNSEEN])
    unseen = [each for each in examples if each.context in unseen_contexts]
    before = evaluation.score(evaluation.predict(reader, unseen), unseen)
    with tempfile.TemporaryDirectory() as name:
        train_file, folder = Path(name, "train.json"), Path(name, "reader")
        train_file.write_text(
            json.dumps([dataclasses.asdict(e) for e in examples if e.context not in unseen_contexts])
        )
        start = time.perf_counter()
        train(make_job(None, None, FLAGS.reader, {}), str(train_file), folder)
        seconds = time.perf_counter() - start
        after = evaluation.score(evaluation.predict(load(folder), unseen), unseen)
    report(before=before, after=after, seconds=seconds)


if __name__ == "__main__":
    flags.DEFINE_string("reader", "bidaf", "A bundled name or a folder.")
    flags.DEFINE_string("data_file", None, "Questions on several documents.", required=True)
    cli.run(main)

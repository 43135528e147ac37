"""Scores readers through their exports, and DistilBERT on the same questions.

python -m benchmarks.accuracy --readers=bidaf,mpcm,distilbert --data_files=dev-v1.1.json,reddit.json
"""

import tempfile
from collections.abc import Callable, Sequence
from typing import Any

from absl import flags

from benchmarks import workload
from benchmarks.documents import whole_articles
from benchmarks.processes import report
from data_pipeline.examples import Example
from data_pipeline.loading import read_examples
from models import cli, evaluation, metrics

FLAGS = flags.FLAGS

Ask = Callable[[Sequence[tuple[str, str]]], dict[str, Any]]


def open_reader(name: str) -> Ask:
    if name == "distilbert":
        from benchmarks.peers.distilbert_reader import open_distilbert

        ask = open_distilbert()
        return lambda pairs: {"answer": [each.encode() for each in ask(pairs)]}
    reader = cli.load_reader(name)
    from benchmarks.served import open_export
    from export.publishing import publish

    with tempfile.TemporaryDirectory() as folder:
        return open_export(publish(reader, folder))


def scores(ask: Ask, examples: Sequence[Example]) -> dict[str, Any]:
    parts = [
        ask([(each.question, each.context) for each in part]) for part in workload.in_batches(examples, 256)
    ]
    answers = [answer.decode() for part in parts for answer in part["answer"]]
    result = evaluation.score(
        {each.id: answer for each, answer in zip(examples, answers, strict=True)}, examples
    )
    if "score" in parts[0]:
        confidence = [score for part in parts for score in part["score"]]
        for name, count in (("calibration_error", None), ("calibration_error_first_answer", 1)):
            right = [
                metrics.exact_match(answer, [gold.text for gold in each.answers[:count]])
                for each, answer in zip(examples, answers, strict=True)
            ]
            result[name] = metrics.calibration_error(confidence, right)
    return result


def main() -> None:
    files = {name: list(read_examples(name)) for name in FLAGS.data_files}
    for reader in FLAGS.readers:
        ask = open_reader(reader)
        for name, examples in files.items():
            for every in FLAGS.every:
                chosen = examples[::every]
                chosen = whole_articles(examples, chosen) if FLAGS.articles else chosen
                report(reader=reader, data=name, **scores(ask, chosen))


if __name__ == "__main__":
    flags.DEFINE_list("readers", "bidaf,mpcm", "Bundled names, folders, or distilbert.")
    flags.DEFINE_list("data_files", None, "Questions with their answers.", required=True)
    flags.DEFINE_multi_integer("every", 1, "Ask only every nth question. It may be repeated.", lower_bound=1)
    flags.DEFINE_boolean("articles", False, "Give the whole article as each question's context.")
    cli.run(main)

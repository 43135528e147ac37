"""Scores a reader on whole articles, with and without pruning, and on paragraphs that lack the answer.

python -m benchmarks.documents --data_file=dev-v1.1.json
python -m benchmarks.documents --data_file=train-v1.1.json --held_out --max_windows=0,12,24
"""

import dataclasses
import random
import time
from collections.abc import Sequence

from absl import flags

from benchmarks.processes import report
from data_pipeline.errors import InputError
from data_pipeline.examples import Example
from data_pipeline.holdout import article_of, held_out_articles
from data_pipeline.loading import read_examples
from models import cli, evaluation
from models.settings import Training

FLAGS = flags.FLAGS


def whole_articles(examples: Sequence[Example], chosen: Sequence[Example]) -> list[Example]:
    """The chosen examples, each with all its article's paragraphs as the context."""
    if not all(each.title for each in examples):
        raise InputError("every question needs a title, which says what its article is")
    paragraphs: dict[str, dict[str, None]] = {}
    for each in examples:
        paragraphs.setdefault(each.title, {})[each.context] = None
    articles = {title: "\n\n".join(texts) for title, texts in paragraphs.items()}
    return [dataclasses.replace(each, context=articles[each.title]) for each in chosen]


def main() -> None:
    examples = list(read_examples(FLAGS.data_file))
    reader = cli.load_reader(FLAGS.reader)
    if FLAGS.held_out:
        held = held_out_articles(examples, Training.holdout)
        examples = [each for each in examples if article_of(each) in held]
    chosen = examples[:: FLAGS.every]
    articles = whole_articles(examples, chosen)
    draw = random.Random(0)
    elsewhere = [
        next(e for e in iter(lambda: draw.choice(examples), None) if e.title != each.title) for each in chosen
    ]
    for name, contexts in (("own paragraph", chosen), ("another article's paragraph", elsewhere)):
        pairs = [(asked.question, each.context) for asked, each in zip(chosen, contexts, strict=True)]
        answered = sum(bool(best["answer"]) for [best] in reader.stream(pairs, handle_impossible_answer=True))
        report(context=name, answered_percent=100 * answered / len(pairs))
    report(context="own paragraph", **evaluation.score(evaluation.predict(reader, chosen), chosen))

    for windows in FLAGS.max_windows:
        pruning = cli.load_reader(FLAGS.reader, int(windows))
        evaluation.predict(pruning, articles[:1])
        start = time.perf_counter()
        predictions = evaluation.predict(pruning, articles)
        per_s = len(articles) / (time.perf_counter() - start)
        report(
            context="whole article",
            max_windows=int(windows),
            **evaluation.score(predictions, articles),
            per_s=per_s,
        )


if __name__ == "__main__":
    flags.DEFINE_string("reader", "bidaf", "A bundled name or a folder.")
    flags.DEFINE_string("data_file", None, "A SQuAD 1.1 file.", required=True)
    flags.DEFINE_boolean("held_out", False, "Use only the articles that training holds out of this file.")
    flags.DEFINE_integer("every", 1, "Ask only every nth question.", lower_bound=1)
    flags.DEFINE_list("max_windows", "0,12", "The values to compare, where 0 reads every window.")
    cli.run(main)

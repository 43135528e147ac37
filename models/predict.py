"""Answers questions. On a terminal it marks each answer in its sentence; otherwise it writes JSON Lines.

python -m models.predict --question="Who built it?" --context="Ada built it in 1843."
python -m models.predict --input_file=questions.csv > answers.jsonl
"""

import json
import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from absl import flags

from data_pipeline.errors import InputError
from data_pipeline.examples import Example
from data_pipeline.loading import read_examples, source_files
from models import cli, evaluation, storage, terminal

FLAGS = flags.FLAGS
READ_AHEAD = 1024


def define_flags() -> None:
    flags.DEFINE_string("question", None, "One question, with --context or --context_file.")
    flags.DEFINE_string("context", None, "The text that holds the answer.")
    flags.DEFINE_string("context_file", None, "A UTF-8 file of that text.")
    flags.DEFINE_string("input_file", None, "Questions and contexts, or - for JSON Lines on standard input.")
    cli.define_reader_flags(top_k=1)


def main() -> None:
    examples = _examples()
    reader = cli.load_reader(FLAGS.reader, FLAGS.max_windows)
    options = FLAGS.top_k, FLAGS.max_answer_len, FLAGS.handle_impossible_answer
    on_terminal = sys.stdout.isatty()
    with evaluation.progress(
        unit=" questions", disable=on_terminal or FLAGS.question is not None, delay=1
    ) as bar:
        for part in _as_they_come(examples):
            rows = reader.stream(((each.question, each.context) for each in part), *options)
            for example, answers in zip(part, rows, strict=True):
                named = {"id": example.id} if example.id else {}
                ranked = {"answers": answers} if FLAGS.top_k > 1 else {}
                print(
                    terminal.show(example, answers)
                    if on_terminal
                    else json.dumps(named | answers[0] | ranked, ensure_ascii=False)
                )
            sys.stdout.flush()
            bar.update(len(part))


def _examples() -> Iterable[Example]:
    given = {name for name in ("question", "context", "context_file", "input_file") if FLAGS[name].present}
    if given == {"input_file"} or not (given or sys.stdin.isatty()):
        source = FLAGS.input_file if given else "-"
        source_files(source)
        return read_examples(source, labelled=False)
    if given == {"question", "context"}:
        return [Example("", FLAGS.question, FLAGS.context, ())]
    if given == {"question", "context_file"}:
        with storage.reading(Path(FLAGS.context_file).expanduser()) as path:
            return [Example("", FLAGS.question, path.read_bytes().decode("utf-8-sig"), ())]
    raise InputError("give --question with one of --context and --context_file, or else give --input_file")


def _as_they_come(examples: Iterable[Example]) -> Iterator[list[Example]]:
    """Groups whatever has arrived, so that a file goes in large parts and a slow pipe is answered at once."""
    waiting: queue.Queue[Example | Exception | None] = queue.Queue(READ_AHEAD)

    def fill() -> None:
        try:
            for example in examples:
                waiting.put(example)
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=fill, daemon=True).start()
    while True:
        items = [waiting.get(), *(waiting.get() for _ in range(waiting.qsize()))]
        yield [item for item in items if isinstance(item, Example)]
        if isinstance(items[-1], Exception):
            raise items[-1]
        if items[-1] is None:
            return


if __name__ == "__main__":
    define_flags()
    cli.run(main)

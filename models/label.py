"""Labels questions with a Hugging Face extractive model. The same command, run again, resumes.

    python -m models.label --teacher=deepset/roberta-base-squad2 --data_file=in.json --output_file=soft.jsonl
    python -m models.train --train_file=soft.jsonl

The output is a training file: each question with its own answers, or else the teacher's, and soft labels.
"""

import dataclasses
import fcntl
import functools
import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from absl import flags

from data_pipeline.errors import InputError
from data_pipeline.examples import Example
from data_pipeline.loading import read_examples, source_files
from models import cli, evaluation, storage
from models.teacher import Teacher, Verdict

FLAGS = flags.FLAGS
CHUNK = 128  # questions between two writes


def define_flags() -> None:
    flags.DEFINE_string("teacher", None, "A name on huggingface.co, or a folder.", required=True)
    flags.DEFINE_string("data_file", None, "Questions, with or without answers.", required=True)
    flags.DEFINE_string("output_file", None, "Gets JSON Lines, for --train_file.", required=True)
    flags.DEFINE_boolean("fill_blanks", False, "Let the teacher answer where the data says there is none.")
    flags.DEFINE_enum("precision", "float32", ["float32", "bfloat16"], "bfloat16 is faster on new hardware.")


def main() -> None:
    files = source_files(FLAGS.data_file)
    if not files or not all(path.is_file() for path in files):
        raise InputError("--data_file must name files, not a pipe, so that the work can be resumed")
    output = cli.output_path(FLAGS.output_file, files)
    marked = [each.marked for each in _questions()]
    if not (total := len(marked)):
        raise InputError("the data holds no questions")
    # A file that is not whole has another name, so that nobody trains on it by mistake.
    partial = output.with_name(output.name + storage.PARTIAL)
    if output.exists():
        with storage.reading(output), output.open("rb") as file:
            if _done(file) < total:
                raise InputError(f"{output} holds something else: choose another --output_file")
    else:
        teacher = Teacher(os.path.expanduser(FLAGS.teacher), FLAGS.precision)  # noqa: PTH111 (or a name)
        try:
            with partial.open("a+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _label_the_rest(teacher, file, total)
                partial.replace(output)
        except BlockingIOError:
            raise InputError(f"another run is writing {output}") from None
        except OSError as error:
            raise InputError(f"cannot write {partial}: {error.strerror}") from error
    print(
        f"{output} has {total:,} questions, of which the teacher answered {total - sum(marked):,}",
        file=sys.stderr,
    )


def _questions() -> Iterator[Example]:
    """The data's examples. A blank answer means "there is none", unless the data has only blanks."""
    examples = functools.partial(read_examples, FLAGS.data_file, labelled=False)
    marked = not FLAGS.fill_blanks and any(each.answers for each in examples())
    for each in examples():
        if each.soft_labels:
            raise InputError(f"{each.id!r} has a teacher's labels already: give the data that it came from")
        yield each if each.answers or marked else dataclasses.replace(each, marked=False)


def _given(example: Example) -> dict[str, Any]:
    """What a line owes to the data and the flags, and not to the teacher's reading."""
    answers = [{"text": each.text, "answer_start": each.start} for each in example.answers]
    texts = {name: getattr(example, name) for name in ("id", "title", "question", "context")}
    labels = {"answers": answers} if example.marked else {}
    return texts | labels | {"model_labelled": not example.marked, "teacher": FLAGS.teacher}


def _line(example: Example, verdict: Verdict) -> bytes:
    if not example.marked:
        example = dataclasses.replace(example, answers=(verdict.answer,) if verdict.answer else ())
    record = _given(dataclasses.replace(example, marked=True)) | _given(example)
    soft = {"soft_labels": verdict.soft._asdict()} if verdict.soft and example.answers else {}
    return json.dumps(record | soft).encode() + b"\n"


def _done(file: BinaryIO) -> int:
    """How many questions the file already has. It is left at the end of the last whole line."""
    file.seek(0)
    count, examples = 0, _questions()
    while (line := file.readline()).endswith(b"\n"):
        try:
            record = json.loads(line)
            same = all(record[name] == value for name, value in _given(next(examples)).items())
        except ValueError, LookupError, TypeError, StopIteration:
            same = False
        if not same:
            raise InputError(
                f"{Path(file.name)}, line {count + 1}, is not from this data and this teacher: "
                "choose another --output_file"
            )
        count += 1
    file.seek(-len(line), 1)
    return count


def _label_the_rest(teacher: Teacher, file: BinaryIO, total: int) -> None:
    done = _done(file)
    file.truncate()
    left = itertools.islice(_questions(), done, None)
    with evaluation.progress(total=total, initial=done, desc="Labelling", unit=" questions") as bar:
        for chunk in itertools.batched(left, CHUNK, strict=False):
            file.writelines(map(_line, chunk, teacher.read(chunk), strict=True))
            file.flush()
            bar.update(len(chunk))


if __name__ == "__main__":
    define_flags()
    cli.run(main)

"""The one loader behind training, evaluation and prediction."""

import dataclasses
import functools
import glob
import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from data_pipeline.errors import InputError
from data_pipeline.examples import Example
from data_pipeline.files import Records, read_file, read_standard_input
from data_pipeline.records import parse_record

Source = str | os.PathLike | Iterable[str | os.PathLike | Mapping | Example]

_STANDARD_INPUT = "-"
# Enough for all of SQuAD's contexts in any order, while a stream's memory stays bounded.
_SHARED_STRINGS = 20_000


def read_examples(source: Source, *, labelled: bool = True) -> Iterator[Example]:
    """Yields the questions of a source in order, each with an id that no other has.

    Args:
        source: A path, a glob, comma-separated paths, "-" for JSON Lines on standard input, or a list of
            those or of Python records.
        labelled: Whether to insist on an answer field, and on at least one question in each file.
    """
    shared = functools.lru_cache(_SHARED_STRINGS)(lambda text: text)
    uses: dict[str, int] = {}
    for name, records in _inputs(source):
        before = len(uses)
        for place, record in records:
            for each in parse_record(record, place, labelled):
                if (
                    labelled
                    and sum(map(bool, (each.question.strip(), each.context.strip(), each.answers))) < 2
                ):
                    continue  # a sheet's total or note, which would be scored as a question
                unique_id = _claim(each.id or f"question-{len(uses) + 1}", uses)
                yield dataclasses.replace(
                    each, id=unique_id, context=shared(each.context), title=shared(each.title)
                )
        if labelled and name and len(uses) == before:
            raise InputError(f"{name}: holds no questions")
    if labelled and not uses:
        raise InputError("the data holds no questions")


def source_files(source: Source) -> list[Path]:
    """The files that a source names, in reading order. Like reading, this uses up a generator."""
    return [path for item in _items(source) if _names_files(item) for path in _expand(os.fspath(item))]


def _claim(wanted: str, uses: dict[str, int]) -> str:
    """Takes `wanted`, or if that is taken the first free one of wanted#2, wanted#3..."""
    unique = wanted
    while unique in uses:
        uses[wanted] += 1
        unique = f"{wanted}#{uses[wanted]}"
    uses[unique] = 1
    return unique


def _items(source: Any) -> Iterable[Any]:
    if isinstance(source, str | os.PathLike | Mapping | Example):
        return [source]
    if hasattr(source, "iterrows"):  # a pandas DataFrame iterates over its column names
        return source.to_dict("records")
    if not isinstance(source, Iterable):
        raise InputError(
            f"the data must be a path, or a list of paths or records, not {reprlib.repr(source)}"
        )
    return source


def _names_files(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and os.fspath(item) != _STANDARD_INPUT


def _inputs(source: Source) -> Iterator[tuple[str | None, Records]]:
    """Each file's name and records. A Python record stands alone, with no name."""
    for number, item in enumerate(_items(source), 1):
        if _names_files(item):
            yield from ((str(path), read_file(path)) for path in _expand(os.fspath(item)))
        elif isinstance(item, str | os.PathLike):
            yield "standard input", read_standard_input()
        else:
            yield None, iter([(f"record {number}", item)])


def _expand(text: str) -> list[Path]:
    """A file's own name comes first, so that commas and brackets in it mean nothing."""
    name = os.path.expanduser(text)  # noqa: PTH111 (Path's own raises on an unknown user)
    if os.path.isdir(name):  # noqa: PTH112 (Path's own raises on a name that is too long)
        raise InputError(f"{text}: is a folder; name its files, as in {str(Path(text, '*.json'))!r}")
    if os.path.exists(name):  # noqa: PTH110
        return [Path(name)]
    if "," in text and (parts := [part.strip() for part in text.split(",") if part.strip()]):
        return [path for part in parts for path in _expand(part)]
    matches = map(Path, sorted(glob.glob(name, recursive=True)))  # noqa: PTH207 (the pattern may be absolute)
    if not (files := [path for path in matches if path.is_file()]):
        raise InputError(f"{text!r}: no such file")
    return files

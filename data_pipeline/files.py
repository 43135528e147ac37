"""From a file or standard input to raw records, each with the place that a message should name."""

import codecs
import contextlib
import gzip
import hashlib
import io
import itertools
import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from data_pipeline.errors import InputError
from data_pipeline.tables import read_table

Records = Iterator[tuple[str, Any]]

_GZIP, _PARQUET, _TABLES = ".gz", (".parquet", ".pq"), (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
NEVER_PLAIN_JSON = (_GZIP, *_PARQUET, *_TABLES, *_WORKBOOKS)


def read_file(path: Path) -> Records:
    """Reads Parquet if the name says so, JSON if the name or the first line does, and else a table."""
    name = str(path)
    gzipped = path.suffix.lower() == _GZIP
    suffix = Path(path.stem if gzipped else path.name).suffix.lower()
    if suffix in _WORKBOOKS:
        raise InputError(f"{name}: workbooks are not read; save the sheet as 'CSV UTF-8'")
    with _reading(name), gzip.open(path) if gzipped else path.open("rb") as stream:
        if suffix in _PARQUET:
            yield from _parquet(stream, name)
            return
        with io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as text:
            head = _through_first_text(text)
            looks_like_json = bool(head) and head[-1].lstrip().startswith(("{", "["))
            if suffix in (".json", ".jsonl", ".ndjson") or (looks_like_json and suffix not in _TABLES):
                yield from _json(head, text, name)
            else:
                yield from read_table(itertools.chain(head, text), name)


def read_standard_input() -> Records:
    """Reads JSON Lines, and yields each line as it arrives."""
    name = "standard input"
    with _reading(name):
        yield from _json_lines(codecs.iterdecode(sys.stdin.buffer, "utf-8-sig"), name)


def sha256(path: Path) -> str:
    with _reading(str(path)), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 10]
        raise InputError(
            f"{name}: not UTF-8 near {near!r}; save it as UTF-8 (in Excel, 'CSV UTF-8')"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: cannot be read: {_first_line(error)}") from None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _through_first_text(lines: Iterable[str]) -> list[str]:
    head = []
    for line in lines:
        head.append(line)
        if not line.isspace():
            break
    return head


def _json(head: list[str], rest: io.TextIOBase, name: str) -> Records:
    """JSON Lines if the first line is a whole value, else one document: `datasets` calls both ".json"."""
    if not head or head[-1].isspace():
        return
    try:
        first = json.loads(head[-1])
    except json.JSONDecodeError:
        yield name, _parse("".join(head) + rest.read(), name)
    else:
        yield f"{name}, line {len(head)}", first
        yield from _json_lines(rest, name, len(head) + 1)


def _json_lines(lines: Iterable[str], name: str, first_line: int = 1) -> Records:
    for number, line in enumerate(lines, first_line):
        if not line.isspace():
            yield f"{name}, line {number}", _parse(line.rstrip(), name, number)


def _parse(text: str, name: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{name}, line {line}, column {error.colno}: not valid JSON: {error.msg}") from None


def _parquet(stream: Any, name: str) -> Records:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{name}: reading Parquet needs pyarrow: pip install pyarrow") from None
    try:
        batches = pyarrow.parquet.ParquetFile(stream).iter_batches(batch_size=1024)
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            yield f"{name}, row {number}", row
    except pyarrow.ArrowException as error:
        raise InputError(f"{name}: not valid Parquet: {_first_line(error)}") from None

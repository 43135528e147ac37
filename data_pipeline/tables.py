"""CSV and TSV files, as spreadsheets save them and as people type them."""

import csv
import itertools
from collections.abc import Iterator

from data_pipeline.errors import InputError
from data_pipeline.fields import candidates, find_fields

_DELIMITERS = ",\t;|"
_HEADER_WITHIN = 50
_LONGEST_CELL = 2**31 - 1
_QUOTE_HINT = 'put a cell that holds a separator, a line break or a quote in "quotes", and double its quotes'


def read_table(lines: Iterator[str], name: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields each row under the header, with its place. The lines must keep their own line endings."""
    csv.field_size_limit(_LONGEST_CELL)
    header_line, header, delimiter = _find_header(lines, name)
    try:
        fields = find_fields(tuple(header))
    except InputError as error:
        raise InputError(f"{name}, line {header_line}: {error}") from None
    # A row may stop before its optional cells. One that stops sooner was probably cut by a line break.
    needed = 1 + max(header.index(fields[key]) for key in ("question", "context", "answers") if key in fields)
    spaced = all(cell.startswith(" ") for cell in header[1:])
    labels = [cell.strip() for cell in header]

    for place, row in _rows(lines, name, header_line, delimiter, spaced):
        stripped = [cell.strip() for cell in row]
        if not any(stripped) or stripped == labels:  # joined files repeat the header
            continue
        if len(row) < needed or any(stripped[len(header) :]):
            raise InputError(f"{place}: expected {len(header)} cells, found {len(row)}; {_QUOTE_HINT}")
        yield place, dict(zip(header, itertools.chain(row, itertools.repeat("")), strict=False))


def _find_header(lines: Iterator[str], name: str) -> tuple[int, list[str], str]:
    """Reads past any title, and Excel's sep= line, to the first line that names a question and a context."""
    for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter))
            if candidates("question", cells) and candidates("context", cells):
                return number, cells, delimiter
    raise InputError(
        f"{name}: no header with a 'question' and a 'context' column in the first {_HEADER_WITHIN} lines"
    )


def _rows(
    lines: Iterator[str], name: str, lines_before: int, delimiter: str, spaced: bool
) -> Iterator[tuple[str, list[str]]]:
    raw: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            raw.append(line)
            yield line

    # Without `strict`, one stray quote would silently swallow the rows after it.
    reader = csv.reader(remembered(), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    while True:
        place = f"{name}, line {lines_before + reader.line_num + 1}"
        raw.clear()
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if delimiter != "\t" or len(raw) > 1:
                raise InputError(
                    f"{place}: a quote is not closed where its cell ends; {_QUOTE_HINT}"
                ) from None
            row = raw[0].rstrip("\r\n").split("\t")  # TSV is often written with no quoting at all
        yield place, row

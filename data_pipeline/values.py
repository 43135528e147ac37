"""The text, offset, flag or list that a cell or a JSON value stands for."""

import ast
import contextlib
import json
import re
import reprlib
from typing import Any

from data_pipeline.errors import InputError

_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_GROUPED_DIGITS = re.compile(r"\d{1,3}([,.'\s]\d{3})+")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE]\+?\d+)?")
# A string or number, with the gap that NumPy prints in place of a comma; or the wrapping of an array.
_ARRAY_TOKEN = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+)(\s+(?=['"\d]))?|array\(|(?:,\s*dtype=[^)]*)?\)"""
)


def as_text(value: Any, field: str) -> str:
    """Text as it is, a number as it would be typed, and "" for null or for pandas' NaN."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, bytes) or hasattr(value, "__len__"):
        raise InputError(f"the {field} must be text, not {reprlib.repr(value)}")
    return str(value)


def as_offset(value: Any) -> int | None:
    """A character offset, or None where it is missing. Tools write a missing offset as -1 too."""
    if type(value) is not int:
        text = as_text(value, "answer_start").strip()
        if text.casefold() in _MISSING:
            return None
        text = re.sub(r"\D", "", text) if _GROUPED_DIGITS.fullmatch(text) else text.replace(",", ".")
        if not (_NUMBER.fullmatch(text) and float(text).is_integer()):
            raise InputError(f"the answer_start must be a whole number, not {reprlib.repr(value)}")
        value = int(float(text))
    return value if value >= 0 else None


def as_flag(value: Any, field: str) -> bool:
    """True or false, as JSON, Python or a spreadsheet spells it. A missing value is false."""
    text = as_text(value, field).strip().casefold()
    if text not in _FLAGS and text not in _MISSING:
        raise InputError(f"{field} must be true or false, not {reprlib.repr(value)}")
    return _FLAGS.get(text, False)


def as_list(value: Any) -> list[Any]:
    """A list, tuple or array as a list, and any other value as a list of one."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple) else [value]


def unpacked(value: Any) -> Any:
    """The list or dict that pandas or `datasets` printed into a cell. Any other value is unchanged."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    with contextlib.suppress(ValueError):
        return json.loads(value)
    with contextlib.suppress(ValueError, SyntaxError, TypeError):
        literal = _ARRAY_TOKEN.sub(lambda token: (token[1] or "") + ("," if token[2] else ""), value)
        return ast.literal_eval(literal.strip())
    return value

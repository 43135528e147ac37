"""Answers as a person reads them: marked in their sentences."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from data_pipeline.examples import Example

_REACH = 200  # the most characters shown on each side of an answer
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。！？]|\n\s*\n")
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def show(example: Example, answers: Sequence[Mapping[str, Any]]) -> str:
    lines = [_plain(example.question)]
    for answer in answers:
        text = _in_sentence(example.context, answer["start"], answer["end"]) if answer["answer"] else None
        lines.append(f"  {answer['score']:.2f}  {text or '(' + answer.get('status', 'no answer') + ')'}")
    return "\n".join(lines)


def _in_sentence(context: str, start: int, end: int) -> str:
    before = _SENTENCE_END.split(context[max(0, start - _REACH) : start] + " ")[-1][:-1]
    after = context[end : end + _REACH]
    after = after[: stop.end()] if (stop := _SENTENCE_END.search(after)) else after
    on, off = ("[", "]") if os.environ.get("NO_COLOR") else ("\x1b[1;7m", "\x1b[0m")
    return f"{_plain(before).lstrip()}{on}{_plain(context[start:end])}{off}{_plain(after).rstrip()}"


def _plain(text: str) -> str:
    """One line, with no control character that the terminal would obey."""
    return _UNPRINTABLE.sub(" ", text)

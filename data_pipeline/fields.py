"""Which of a user's column names or JSON keys is the question, the context, the answer and so on."""

import functools
import re
from collections.abc import Iterable
from typing import Any

from data_pipeline.errors import InputError

# Written without case, spaces or punctuation. A field's own name wins over its synonyms.
_SYNONYMS = {
    "id": "qid questionid qaid exampleid uid",
    "title": "documenttitle articletitle",
    "question": "questions questiontext query q",
    "context": "contexts contexttext passage passagetext paragraph document documenttext text",
    "answers": "answer answertext answertexts answerstext goldanswer goldanswers correctanswer a",
    "answer_start": "answerstarts answersanswerstart answeroffset start startchar startindex offset",
    "is_impossible": "impossible unanswerable",
    "detected_answers": "",
    "soft_labels": "",
}


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


def candidates(field: str, names: Iterable[Any]) -> list[Any]:
    """The names that could stand for a field."""
    plain = [(name, _plain(name)) for name in names]
    own = [name for name, spelling in plain if spelling == _plain(field)]
    return own or [name for name, spelling in plain if spelling in _SYNONYMS[field].split()]


@functools.lru_cache(maxsize=256)
def find_fields(names: tuple[Any, ...]) -> dict[str, Any]:
    """Maps each field that is present to the user's name for it. Two names for one field are an error."""
    fields = {}
    for field in _SYNONYMS:
        found = candidates(field, names)
        if len(found) > 1:
            raise InputError(f"{found[0]!r} and {found[1]!r} could both be the {field}; call one {field!r}")
        if found:
            fields[field] = found[0]
    # SQuAD flattened by pandas keeps its own name for the answer, "text", beside "answer_start".
    if "answer_start" in fields and "text" in names and fields["context"] != "text":
        fields.setdefault("answers", "text")
    return fields


@functools.lru_cache(maxsize=256)
def numbered_answers(names: tuple[Any, ...]) -> list[Any]:
    """Names such as "answer 1" and "answer 2", which each hold one of several accepted answers."""
    return [name for name in names if re.fullmatch(r"answer(text)?\d+", _plain(name))]

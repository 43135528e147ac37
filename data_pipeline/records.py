"""From one record of any format, nested or flat, to its examples."""

import dataclasses
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

from data_pipeline.errors import InputError
from data_pipeline.examples import Answer, Example, SoftLabels
from data_pipeline.fields import find_fields, numbered_answers
from data_pipeline.values import as_flag, as_list, as_offset, as_text, unpacked

# SQuAD nests data > paragraphs > qas. MRQA has only the last.
_LEVELS = ("qas", "paragraphs", "data")
_INHERITED = ("title", "context")


def parse_record(record: Any, place: str, labelled: bool) -> Iterator[Example]:
    """Yields each question in a record, with "" for an id that is missing. `place` is for messages."""
    if isinstance(record, Example):
        yield dataclasses.replace(record, id=as_text(record.id, "id"))
    else:
        yield from _walk(record, {}, place, labelled)


def _walk(node: Any, inherited: dict[str, Any], place: str, labelled: bool) -> Iterator[Example]:
    if isinstance(node, list):
        for index, child in enumerate(node):
            yield from _walk(child, inherited, f"{place}[{index}]", labelled)
        return
    if not isinstance(node, Mapping):
        raise InputError(f"{place}: expected a question and its context, not {reprlib.repr(node)}")
    if len(node) == 1 and "header" in node:  # MRQA's first line
        return

    values = dict(inherited)
    try:
        names = tuple(node)
        for field, name in find_fields(names).items():
            values[field] = node[name]
        if "question" in values or not (level := next((key for key in _LEVELS if key in node), None)):
            yield _question(values, [node[name] for name in numbered_answers(names)], names, labelled)
            return
    except InputError as error:
        known_as = f" (id {values['id']!r})" if values.get("id") not in (None, "") else ""
        raise InputError(f"{place}{known_as}: {error}") from None
    shared = {field: values[field] for field in _INHERITED if field in values}
    yield from _walk(as_list(node[level]), shared, f"{place} {level}", labelled)


def _question(values: dict[str, Any], numbered: list[Any], names: tuple[Any, ...], labelled: bool) -> Example:
    for field in ("question", "context"):
        if field not in values:
            raise InputError(f"no {field!r} field among {reprlib.repr(list(names))}")
    context = as_text(values["context"], "context")

    answers: list[Answer] = []
    impossible = "is_impossible" in values and as_flag(values["is_impossible"], "is_impossible")
    marked = impossible or "answers" in values or "detected_answers" in values or bool(numbered)
    if not impossible:
        if labelled and not marked:
            raise InputError(
                f"no 'answers' field among {reprlib.repr(list(names))}; training and evaluation need one, "
                "left empty if the question is unanswerable"
            )
        answers = _answers(values.get("answers"), values.get("answer_start"), context)
        for value in numbered:
            answers += _answers(value, None, context)
        if "detected_answers" in values:
            answers = _detected(values["detected_answers"], answers, context)

    return Example(
        as_text(values.get("id"), "id").strip(),
        as_text(values["question"], "question"),
        context,
        tuple(answers),
        as_text(values.get("title"), "title").strip(),
        _soft_labels(unpacked(values.get("soft_labels")), context),
        marked,
    )


def _soft_labels(value: Any, context: str) -> SoftLabels | None:
    if not isinstance(value, Mapping) and not as_text(value, "soft_labels"):
        return None
    try:
        soft = SoftLabels(
            *(tuple((int(at), float(p)) for at, p in value[side]) for side in SoftLabels._fields)
        )
        if all(soft) and all(0 <= at <= len(context) and 0 <= p <= 1 for side in soft for at, p in side):
            return soft
    except LookupError, TypeError, ValueError, OverflowError:
        pass
    raise InputError("soft_labels needs starts and ends, each a list of [offset in the context, probability]")


def _answers(value: Any, start: Any, context: str) -> list[Answer]:
    """Reads a text, a {text, answer_start} object, a list of either, or such an object of two lists."""
    if not (isinstance(value, str) and value.strip() in context):  # "[1]" can be an answer's own text
        value = unpacked(value)
    if isinstance(value, Mapping):
        fields = find_fields(tuple(value))
        # Inside an answer, "text" is the answer's own, though in a table's header it is the context.
        name = fields.get("answers", fields.get("context"))
        if name is None:
            raise InputError(f"an answer has no 'text' field: {reprlib.repr(value)}")
        value, start = value[name], value.get(fields.get("answer_start"))

    items, starts = as_list(value), as_list(unpacked(start))
    if len(starts) != len(items):
        if any(as_offset(offset) is not None for offset in starts):
            raise InputError(f"{len(items)} answer texts but {len(starts)} offsets")
        starts = [None] * len(items)
    answers = []
    for item, offset in zip(items, starts, strict=True):
        if isinstance(item, Mapping):
            answers += _answers(item, None, context)
        elif (text := as_text(item, "answer")).strip():
            answers.append(Answer(text, as_offset(offset)))
    return answers


def _detected(detected: Any, accepted: list[Answer], context: str) -> list[Answer]:
    """MRQA's marked spans, then its accepted answers, which need not be in the context word for word."""
    try:
        bounds = [answer["char_spans"][0] for answer in as_list(detected)]
        spans = [Answer(context[first : last + 1], first) for first, last in bounds]  # the end is inclusive
    except LookupError, TypeError, ValueError:
        raise InputError("each of detected_answers needs char_spans, a list of [first, last]") from None
    marked = {span.text for span in spans}
    return [span for span in spans if span.text.strip()] + [a for a in accepted if a.text not in marked]

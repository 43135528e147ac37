"""A question about a context, in the one form that every file format is read into."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Answer:
    """A gold answer. `start` counts code points from the start of the context, or is None if not given."""

    text: str
    start: int | None


@dataclass(frozen=True, slots=True)
class Example:
    """One question. It has no answers when it is unanswerable, or when the data has no labels."""

    id: str
    question: str
    context: str
    answers: tuple[Answer, ...]
    title: str = ""

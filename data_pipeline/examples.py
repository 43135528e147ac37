"""A question about a context, in the one form that every file format is read into."""

from dataclasses import dataclass
from typing import NamedTuple

SOFT_PLACES = 8  # the starts, and the ends, that are kept of a teacher's


class SoftLabels(NamedTuple):
    """A teacher's likeliest starts and exclusive ends, each an offset in code points and a probability."""

    starts: tuple[tuple[int, float], ...]
    ends: tuple[tuple[int, float], ...]


@dataclass(frozen=True, slots=True)
class Answer:
    """A gold answer. `start` counts code points from the start of the context, or is None if not given."""

    text: str
    start: int | None


@dataclass(frozen=True, slots=True)
class Example:
    """One question. It has no answers when it is unanswerable, or when it is not `marked` at all."""

    id: str
    question: str
    context: str
    answers: tuple[Answer, ...]
    title: str = ""
    soft_labels: SoftLabels | None = None
    marked: bool = True

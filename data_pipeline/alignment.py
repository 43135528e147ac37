"""Pins each training answer to an exact place in its context, and reports what could not be used."""

import dataclasses
import re
from collections.abc import Iterable, Iterator

from data_pipeline.examples import Answer, Example

_IDS_SHOWN = 5
_GAP = re.compile(r"\s+")


@dataclasses.dataclass
class Summary:
    """What became of the training data. `left_out` maps each reason to the ids that it applies to."""

    read: int = 0
    mended: int = 0
    unanswerable: int = 0
    left_out: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    def leave_out(self, reason: str, example_id: str) -> None:
        self.left_out.setdefault(reason, []).append(example_id)

    def __str__(self) -> str:
        unanswerable = f" ({self.unanswerable:,} unanswerable)" if self.unanswerable else ""
        why_mended = " (offset moved to the answer's text)" if self.mended else ""
        lines = [
            f"Examples: {self.read:,} read{unanswerable}, {self.mended:,} mended{why_mended}, "
            f"{sum(map(len, self.left_out.values())):,} left out"
        ]
        for reason, ids in self.left_out.items():
            more = ", ..." if len(ids) > _IDS_SHOWN else ""
            lines.append(f"  {len(ids):,} left out, {reason}: {', '.join(ids[:_IDS_SHOWN])}{more}")
        return "\n".join(lines)


def align(examples: Iterable[Example], summary: Summary) -> Iterator[Example]:
    """Yields the examples that can be learnt from, and counts them all in the summary.

    Each has no answer, or one with no whitespace around it and `context[start : start + len(text)] == text`.
    Of several answers, the first that is in the context is kept.
    """
    for example in examples:
        summary.read += 1
        if not example.question.strip():
            summary.leave_out("blank question", example.id)
        elif not example.context.strip():
            summary.leave_out("blank context", example.id)
        elif not example.answers:
            summary.unanswerable += 1
            yield example
        elif located := _first_located(example):
            answer, moved = located
            summary.mended += moved
            unchanged = example.answers == (answer,)
            yield example if unchanged else dataclasses.replace(example, answers=(answer,))
        else:
            summary.leave_out("answer not in the context", example.id)


def _first_located(example: Example) -> tuple[Answer, bool] | None:
    """The first answer that is in the context, and whether it had to be mended."""
    for answer in example.answers:
        if text := answer.text.strip():
            start = None if answer.start is None else answer.start + answer.text.index(text)
            if found := _locate(example.context, text, start):
                return found, found.text != text or start not in (None, found.start)
    return None


def _locate(context: str, text: str, claimed: int | None) -> Answer | None:
    """The occurrence nearest the claimed offset. With no offset, the first, preferring whole words."""
    if claimed is not None and claimed >= 0 and context.startswith(text, claimed):
        return Answer(text, claimed)

    def cuts_a_word(edge: int) -> bool:
        return 0 < edge < len(context) and context[edge - 1 : edge + 1].isalnum()

    def badness(span: tuple[int, int]) -> int:
        return any(map(cuts_a_word, span)) if claimed is None else abs(span[0] - claimed)

    best = min(_occurrences(context, text), key=badness, default=None)
    return Answer(context[best[0] : best[1]], best[0]) if best else None


def _occurrences(context: str, text: str) -> Iterator[tuple[int, int]]:
    """Any whitespace matches any other, since people type a space for a line break or a no-break space."""
    first, *others = text.split()
    start = -1
    while (start := context.find(first, start + 1)) >= 0:
        end = start + len(first)
        for word in others:
            gap = _GAP.match(context, end)
            if not (gap and context.startswith(word, gap.end())):
                break
            end = gap.end() + len(word)
        else:
            yield start, end

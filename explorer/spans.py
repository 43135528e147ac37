"""Where answers, words and sentences lie in a context. None of it needs TensorFlow."""

import bisect
import dataclasses
import functools
import re
from typing import NamedTuple

from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

from data_pipeline.alignment import Summary, align
from data_pipeline.examples import Example

# Punkt's trained model is a download. Untrained, it handles initials and numbers, and needs only these.
_ABBREVIATIONS = (
    "mr mrs ms dr prof st mt ft jr sr gen col lt rev gov sen inc ltd co corp no vol fig al vs v c ca approx "
    "e.g i.e u.s u.k u.n d.c a.m p.m ph.d jan feb aug sept oct nov dec"
)
_PARAMETERS = PunktParameters()
_PARAMETERS.abbrev_types.update(_ABBREVIATIONS.split())
_PUNKT = PunktSentenceTokenizer(_PARAMETERS)


class Span(NamedTuple):
    """In code points; `end` is exclusive."""

    start: int
    end: int

    def overlaps(self, other: Span) -> bool:
        return self.start < other.end and other.start < self.end

    def text(self, context: str) -> str:
        return context[self.start : self.end]


def true_spans(example: Example) -> list[Span]:
    """The places of those true answers that are in the context."""
    located = align((dataclasses.replace(example, answers=(each,)) for each in example.answers), Summary())
    answers = dict.fromkeys(answer for each in located for answer in each.answers)
    return [Span(each.start, each.start + len(each.text)) for each in answers if each.start is not None]


def locate(text: str, context: str, near: int) -> Span | None:
    """The occurrence of a text that is not blank nearest to `near`, preferring whole words.

    Case and spacing are free, since many systems join their own tokens: "Ada 's" for "Ada's".
    """
    pattern = r"\s*".join(map(re.escape, "".join(text.split())))
    for edges in (r"(?<!\w){}(?!\w)", "{}"):
        if found := [Span(*each.span()) for each in re.finditer(edges.format(pattern), context, re.I)]:
            return min(found, key=lambda span: abs(span.start - near))
    return None


def words_before(context: str, offset: int) -> int:
    """How many words, as spaces divide them, begin before the offset."""
    return bisect.bisect_left(_word_starts(context), offset)


def sentences_around(context: str, span: Span) -> Span:
    """The span, widened to whole sentences."""
    held = [span, *(each for each in _sentences(context) if each.overlaps(span))]
    return Span(min(each.start for each in held), max(each.end for each in held))


@functools.lru_cache(64)
def _word_starts(context: str) -> list[int]:
    return [word.start() for word in re.finditer(r"\S+", context)]


@functools.lru_cache(64)
def _sentences(context: str) -> list[Span]:
    return [Span(*each) for each in _PUNKT.span_tokenize(context)]

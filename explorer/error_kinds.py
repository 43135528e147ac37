"""Sorts a wrong answer by how it is wrong."""

import enum
import re

from nltk.stem.porter import PorterStemmer

from explorer.spans import Span, sentences_around


class Kind(enum.StrEnum):
    STARTS_TOO_EARLY = "starts too early"
    ENDS_TOO_LATE = "ends too late"
    TOO_SHORT = "too short"
    OTHER_FORM = "the right words in another form"
    OTHER_NAME = "one name for another"
    OTHER_NUMBER = "one number for another"
    OTHER_DATE = "one date for another"
    WRONG_PHRASE = "the wrong phrase in the right sentence"
    WRONG_SENTENCE = "the wrong sentence"
    NOT_IN_CONTEXT = "not in the context"
    GAVE_NONE = "no answer where there is one"
    GAVE_ONE = "an answer where there is none"
    MISSING = "no prediction"


_stem = PorterStemmer().stem
_ARTICLES = {"a", "an", "the"}
_LINKS = _ARTICLES | {"and", "or", "of", "for", "in", "on", "de", "la", "von", "van", "al", "s"}
_LONGEST_QUANTITY = 6  # words; a longer phrase only mentions a date or a number
_DATE = re.compile(
    r"\b(January|February|March|April|May|June|July|August|September|October|November|December"
    r"|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[Cc]entur(y|ies)|BCE?|AD|CE|(?<![$£€.,])(1\d|20)\d\ds?)\b"
)
_NUMBER = re.compile(
    r"(?<!\w)\d|\b(zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|half|twice|dozen"
    r"|(thir|four|for|fif|six|seven|eigh|nine|twen)(teen|ty)|(hundred|thousand|[mb]illion)s?)\b",
    re.IGNORECASE,
)


def classify(context: str, predicted: Span, true: Span) -> Kind:
    """The first rule that fits a prediction that is not an exact match. docs/explorer.md lists them."""
    given, wanted = _stems(predicted.text(context)), _stems(true.text(context))
    if given == wanted:
        return Kind.OTHER_FORM
    if (before := _find(wanted, given)) is not None:
        return _too_long(before, len(given) - len(wanted) - before)
    if _find(given, wanted) is not None:
        return Kind.TOO_SHORT
    if predicted.overlaps(true):
        return _too_long(true.start - predicted.start, predicted.end - true.end)
    if (confusion := _confusion(true.text(context))) and confusion == _confusion(predicted.text(context)):
        return confusion
    return Kind.WRONG_PHRASE if predicted.overlaps(sentences_around(context, true)) else Kind.WRONG_SENTENCE


def _stems(text: str) -> list[str]:
    words = re.findall(r"\w+(?:[.,]\d+)*", text.lower())
    return [_stem(word) for word in words if word not in _ARTICLES]


def _find(part: list[str], whole: list[str]) -> int | None:
    return next((at for at in range(len(whole)) if part and whole[at : at + len(part)] == part), None)


def _too_long(before: int, after: int) -> Kind:
    if max(before, after) <= 0:
        return Kind.TOO_SHORT
    return Kind.STARTS_TOO_EARLY if before >= after else Kind.ENDS_TOO_LATE


def _confusion(text: str) -> Kind | None:
    """The error that it would be to take this for another thing of its type."""
    words = [word for word in re.findall(r"\w+", text) if word not in _LINKS]
    is_short = len(text.split()) <= _LONGEST_QUANTITY
    if is_short and _DATE.search(text):
        return Kind.OTHER_DATE
    if is_short and _NUMBER.search(text):
        return Kind.OTHER_NUMBER
    return Kind.OTHER_NAME if words and all(word[0].isupper() for word in words) else None

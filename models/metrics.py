"""Exact match and F1, as the official SQuAD 1.1 and 2.0 scripts define them.

The scripts differ on answers that normalise to nothing, such as "." or "the". The 1.1 rules keep such a
reference, which an empty prediction matches exactly but with an F1 of 0. The 2.0 rules drop it, and take a
question with no reference left as having the empty answer, for which an empty prediction scores 1 on both.
"""

import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")


def exact_match(prediction: str, references: Sequence[str]) -> float:
    """1 if the normalised prediction equals a reference, else 0. No references means unanswerable."""
    return _score_answer(prediction, references, version_2=not references)[0]


def f1(prediction: str, references: Sequence[str]) -> float:
    """The best word overlap with a reference, from 0 to 1. No references means unanswerable."""
    return _score_answer(prediction, references, version_2=not references)[1]


def score(predictions: Mapping[str, str], references: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """Scores a data set. Both arguments are keyed by question id.

    Returns:
        `exact_match` and `f1`, from 0 to 100, and `count`. If questions have no prediction, they score 0 and
        `missing` counts them. If any question is unanswerable, the 2.0 rules apply, and the three figures are
        also given for each kind of question, prefixed with `has_answer_` and `no_answer_`.
    """
    version_2 = not all(references.values())
    scores = {
        key: _score_answer(predictions[key], answers, version_2) if key in predictions else (0.0, 0.0)
        for key, answers in references.items()
    }
    result = _summarize(list(scores.values()))
    if version_2:
        for prefix, answerable in (("has_answer_", True), ("no_answer_", False)):
            if group := [scores[key] for key, answers in references.items() if bool(answers) == answerable]:
                result |= _summarize(group, prefix)
    if missing := len(references.keys() - predictions.keys()):
        result["missing"] = missing
    return result


def _summarize(scores: Sequence[tuple[float, float]], prefix: str = "") -> dict[str, float]:
    count = len(scores)
    return {
        f"{prefix}exact_match": 100 * sum(exact for exact, _ in scores) / max(count, 1),
        f"{prefix}f1": 100 * sum(overlap for _, overlap in scores) / max(count, 1),
        f"{prefix}count": count,
    }


def _score_answer(prediction: str, references: Sequence[str], version_2: bool) -> tuple[float, float]:
    """Exact match and F1, each against the reference that suits it best."""
    predicted = _words(prediction)
    answers = [_words(reference) for reference in references]
    if version_2:
        answers = [answer for answer in answers if answer]
        if not answers:
            return float(not predicted), float(not predicted)
    return float(predicted in answers), max(_overlap(predicted, answer) for answer in answers)


def _words(text: str) -> list[str]:
    """The words in lower case, without ASCII punctuation and articles."""
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _overlap(predicted: list[str], answer: list[str]) -> float:
    """The harmonic mean of precision and recall."""
    shared = (Counter(predicted) & Counter(answer)).total()
    return 2 * shared / (len(predicted) + len(answer)) if shared else 0.0


def calibration_error(scores: Sequence[float], right: Sequence[float], bins: int = 10) -> float:
    """The mean gap between score and accuracy in equal intervals of the score, weighted by their counts."""
    gaps = [0.0] * bins
    for confidence, truth in zip(scores, right, strict=True):
        gaps[min(int(confidence * bins), bins - 1)] += float(confidence) - truth
    return sum(map(abs, gaps)) / len(scores)

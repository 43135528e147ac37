"""The error analysis, as plain data: the report's JSON file, from which its page is drawn."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from data_pipeline.examples import Example
from explorer.outcomes import Outcome, judge
from explorer.spans import Span, sentences_around
from models import evaluation

EXAMPLES_OF_A_KIND = 5
LONGEST_ANSWER = 15  # longer ones are counted with these
_REACH = 160  # the most characters of an excerpt on either side of an answer


def analyse(examples: Sequence[Example], answers: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """`answers` has each id's `answer`, and from a reader also its `score`, `start` and `end`."""
    outcomes = [judge(each, answers.get(each.id)) for each in examples]
    summary = evaluation.score({key: each["answer"] for key, each in answers.items()}, examples)
    f1 = np.array([each.f1 for each in outcomes])
    partial = np.bincount((f1[(f1 > 0) & (f1 < 1)] * 10).astype(int), minlength=10)
    return {
        "summary": summary | {"share_at_zero": 100 * float(np.mean(f1 == 0))},
        "answer_lengths": _lengths(outcomes),
        "f1_distribution": {"zero": int(sum(f1 == 0)), "tenths": partial.tolist(), "one": int(sum(f1 == 1))},
        "f1_by_position": _smoothed(outcomes, "true_position"),
        "f1_by_length": _smoothed(outcomes, "true_length"),
        "context_lengths": _histogram([each.context_length for each in outcomes]),
        "answer_ends": _histogram([each.true_end for each in outcomes if each.true_end is not None]),
        "f1_by_question_word": _by_question_word(outcomes),
        "calibration": _calibration(outcomes),
        "errors": _errors(examples, outcomes),
        "questions": [vars(each) for each in outcomes],
    }


def _lengths(outcomes: Sequence[Outcome]) -> list[list[int]]:
    """Counts of questions, `[predicted length][true length]`. No answer has length 0."""
    counts = np.zeros((LONGEST_ANSWER + 1,) * 2, int)
    for each in outcomes:
        if each.predicted_length is not None:
            counts[
                min(each.predicted_length, LONGEST_ANSWER), min(each.true_length or 0, LONGEST_ANSWER)
            ] += 1
    return counts.tolist()


def _smoothed(outcomes: Sequence[Outcome], measure: str) -> dict[str, list[float]]:
    """Mean F1 under a Gaussian kernel, with the half-width of its 95% interval, up to the 99th percentile."""
    points = [(value, 100 * each.f1) for each in outcomes if (value := getattr(each, measure)) is not None]
    if not points:
        return {"x": [], "f1": [], "margin": []}
    x, f1 = np.array(points).T
    grid = np.unique(np.linspace(x.min(), np.percentile(x, 99), 60))
    width = max(np.ptp(grid) / max(np.log2(len(x)), 1) / 1.5, 0.5)
    weights = np.exp(-0.5 * ((grid[:, None] - x) / width) ** 2) + 1e-300
    weights /= weights.sum(axis=1, keepdims=True)
    mean = weights @ f1
    margin = 1.96 * np.sqrt(np.sum((weights * (f1 - mean[:, None])) ** 2, axis=1))
    return {"x": grid.tolist(), "f1": mean.tolist(), "margin": margin.tolist()}


def _histogram(values: Sequence[int]) -> dict[str, Any]:
    """About 40 bins of whole words: bin i counts the values from i × width up to the next bin's."""
    width = max(values, default=0) // 40 + 1
    return {"width": width, "counts": np.bincount(np.array(values, int) // width).tolist()}


def _means(group: Sequence[Outcome]) -> dict[str, Any]:
    means = {
        name: 100 * float(np.mean([getattr(each, name) for each in group])) for name in ("exact_match", "f1")
    }
    return {"count": len(group)} | means


def _by_question_word(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    words = Counter(each.question_word for each in outcomes)
    rows = [
        {"word": word} | _means([each for each in outcomes if each.question_word == word]) for word in words
    ]
    return sorted(rows, key=lambda row: -row["f1"])


def _calibration(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """The mean score and the accuracy in each tenth of the range of scores. Empty if there are no scores."""
    tenths = defaultdict(list)
    for each in outcomes:
        if each.score is not None:
            tenths[min(int(each.score * 10), 9)].append(each)
    groups = (tenths[tenth] for tenth in sorted(tenths))
    return [
        {"score": float(np.mean([each.score or 0 for each in group]))} | _means(group) for group in groups
    ]


def _errors(examples: Sequence[Example], outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """Each kind that occurs, the commonest first, with examples drawn at random."""
    kinds = defaultdict(list)
    for example, outcome in zip(examples, outcomes, strict=True):
        if outcome.kind:
            kinds[outcome.kind].append((example, outcome))
    total, draw = sum(map(len, kinds.values())), random.Random(0).sample
    return [
        {
            "kind": kind,
            "count": len(pairs),
            "share": 100 * len(pairs) / total,
            "f1_lost": 100 * sum(1 - outcome.f1 for _, outcome in pairs) / len(outcomes),
            "examples": [_example(*pair) for pair in draw(pairs, min(len(pairs), EXAMPLES_OF_A_KIND))],
        }
        for kind, pairs in sorted(kinds.items(), key=lambda item: -len(item[1]))
    ]


def _example(example: Example, outcome: Outcome) -> dict[str, Any]:
    spans = {"predicted": outcome.predicted_span, "true": outcome.true_span}
    return {
        "id": example.id,
        "question": example.question,
        "prediction": outcome.prediction,
        "truths": list(dict.fromkeys(each.text for each in example.answers)),
        "f1": 100 * outcome.f1,
        "excerpt": _excerpt(example.context, {mark: span for mark, span in spans.items() if span}),
    }


def _excerpt(context: str, spans: Mapping[str, Span]) -> list[dict[str, Any]]:
    """The sentences that hold the spans, cut into pieces that each list the spans that they are part of."""
    shown = []
    for span in spans.values():
        around = sentences_around(context, span)
        shown.append(Span(max(around.start, span.start - _REACH), min(around.end, span.end + _REACH)))
    edges = sorted({edge for span in (*shown, *spans.values()) for edge in span})
    return [
        {
            "text": piece.text(context) if any(map(piece.overlaps, shown)) else " … ",
            "marks": [mark for mark, span in spans.items() if span.overlaps(piece)],
        }
        for piece in map(Span, edges[:-1], edges[1:], strict=True)
    ]

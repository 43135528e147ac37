"""What became of each question: its scores, its measures and the kind of its error."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from data_pipeline.examples import Example
from explorer.error_kinds import Kind, classify
from explorer.spans import Span, locate, true_spans, words_before
from models import metrics

_QUESTION_WORD = re.compile(r"\b(how (?:many|much|long)|how|what|which|who|when|where|why)(?:m|se)?\b")


@dataclasses.dataclass
class Outcome:
    """Lengths and places count words, as spaces divide them. What does not apply to a question is None."""

    id: str
    question_word: str
    context_length: int
    prediction: str | None = None
    score: float | None = None
    exact_match: float = 0.0
    f1: float = 0.0
    kind: Kind | None = None
    predicted_length: int | None = None
    true_length: int | None = None
    true_position: int | None = None
    true_end: int | None = None
    predicted_span: Span | None = None  # only for errors
    true_span: Span | None = None


def judge(example: Example, answer: Mapping[str, Any] | None) -> Outcome:
    """`answer` is a reader's, or only `{"answer": text}`, or None if there is no prediction."""
    context, truths, spans = example.context, [each.text for each in example.answers], true_spans(example)
    asks = _QUESTION_WORD.search(" ".join(example.question.lower().split()))
    outcome = Outcome(example.id, asks[1] if asks else "other", words_before(context, len(context)))
    if truths:
        outcome.true_length = len(truths[0].split())
    if spans:  # always the first answer, so that these measures do not depend on the prediction
        outcome.true_span = spans[0]
        outcome.true_position = words_before(context, spans[0].start + 1) - 1
        outcome.true_end = words_before(context, spans[0].end)
    if answer is None:
        outcome.kind = Kind.MISSING
        return outcome

    text = answer["answer"]
    outcome.prediction, outcome.score, outcome.predicted_length = text, answer.get("score"), len(text.split())
    outcome.exact_match, outcome.f1 = metrics.exact_match(text, truths), metrics.f1(text, truths)
    if not outcome.exact_match:
        _diagnose(outcome, example, answer, spans)
    return outcome


def _diagnose(outcome: Outcome, example: Example, answer: Mapping[str, Any], spans: list[Span]) -> None:
    """Compares the prediction with the true answer that is most like it, and then nearest to it."""
    context, text = example.context, answer["answer"]
    if not text.strip():
        outcome.kind = Kind.GAVE_NONE
        return
    spans = sorted(spans, key=lambda span: -metrics.f1(text, [span.text(context)]))
    near = spans[0].start if spans else 0
    predicted = Span(answer["start"], answer["end"]) if "start" in answer else locate(text, context, near)
    outcome.predicted_span = predicted
    if not example.answers:
        outcome.kind = Kind.GAVE_ONE
    elif not (predicted and spans):
        outcome.kind = Kind.NOT_IN_CONTEXT
    else:
        outcome.true_span = (
            spans[0] if outcome.f1 else min(spans, key=lambda s: abs(s.start - predicted.start))
        )
        outcome.kind = classify(context, predicted, outcome.true_span)

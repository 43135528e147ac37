"""Examples that a reader answers perfectly, almost and poorly, found in the background."""

import random
import threading
from collections.abc import Sequence
from typing import Any

from data_pipeline.examples import Example
from explorer.spans import true_spans
from models import metrics
from models.reader import Answer, Reader

LOWEST_F1 = {"perfect": 1.0, "almost": 0.7, "poor": 0.0}
GROUP_SIZE = 20
_AT_ONCE = 16  # few, so that the page's own questions do not wait


class Gallery:
    """Scores the examples in a fixed random order, and stops as soon as every group is full."""

    def __init__(self, reader: Reader, examples: Sequence[Example]) -> None:
        self._reader = reader
        self._examples = random.Random(0).sample(examples, len(examples))
        self._abstains = reader.model.architecture.no_answer and not all(each.answers for each in examples)
        self._groups: dict[str, list[dict]] = {name: [] for name in LOWEST_F1}
        self._scored = 0
        self._closed = False
        self._thread = threading.Thread(target=self._fill, name="gallery")
        self._thread.start()

    def state(self) -> dict[str, Any]:
        """What has been found so far."""
        return {
            "done": not self._thread.is_alive(),
            "scored": self._scored,
            "total": len(self._examples),
            "handle_impossible_answer": self._abstains,
            "groups": {name: list(group) for name, group in self._groups.items()},
        }

    def close(self) -> None:
        self._closed = True
        self._thread.join()

    def _fill(self) -> None:
        while not self._closed and any(len(group) < GROUP_SIZE for group in self._groups.values()):
            if not (part := self._examples[self._scored : self._scored + _AT_ONCE]):
                break
            pairs = ((each.question, each.context) for each in part)
            rows = self._reader.stream(pairs, handle_impossible_answer=self._abstains)
            for example, [answer] in zip(part, rows, strict=True):
                if "status" not in answer:
                    self._add(example, answer)
            self._scored += len(part)

    def _add(self, example: Example, answer: Answer) -> None:
        truths = list(dict.fromkeys(each.text for each in example.answers))
        f1 = metrics.f1(answer["answer"], truths)
        group = self._groups[next(name for name, lowest in LOWEST_F1.items() if f1 >= lowest)]
        if len(group) < GROUP_SIZE:
            texts = {"id": example.id, "question": example.question, "context": example.context}
            truth = {"truths": truths, "true_spans": true_spans(example)}
            group.append(texts | truth | {"prediction": answer["answer"], "f1": f1})

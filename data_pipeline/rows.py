"""A training row, and the arrays that a batch of rows becomes."""

from typing import NamedTuple

import numpy as np

# oneDNN compiles a kernel for each new shape, so a batch's lengths are padded to a multiple of this.
LENGTH_STEP = 8


class Row(NamedTuple):
    question: np.ndarray
    window: np.ndarray
    span: tuple[int, int] = (-1, -1)
    soft: np.ndarray | None = None  # [2, words], a teacher's probabilities of the start and the end

    def cropped(self, size: int, random: np.random.Generator) -> Row:
        """A random run of `size` words. The answer stays, with a quarter of the rest or more on each side."""
        (start, last), words = self.span, len(self.window)
        if start < 0:
            first = int(random.integers(max(words - size, 0) + 1))
            return Row(self.question, self.window[first : first + size])
        size = max(size, last - start + 1)
        spare = size - (last - start + 1)
        before = int(random.integers(spare // 4, spare - spare // 4 + 1))
        first = max(min(start - before, words - size), 0)
        soft = None if self.soft is None else self.soft[:, first : first + size]
        return Row(self.question, self.window[first : first + size], (start - first, last - first), soft)

    def distributions(self, teacher_weight: float) -> np.ndarray:
        """`[2, words]`: the teacher's share of the starts and ends here. The true span has the rest."""
        true = (np.array(self.span)[:, None] == np.arange(len(self.window))).astype(np.float32)
        if self.soft is None:
            return true
        taught = teacher_weight * self.soft
        return taught + (1 - taught.sum(axis=1, keepdims=True)) * true


def as_arrays(rows: list[Row], multiple: int, teacher_weight: float) -> tuple[np.ndarray, ...]:
    """Question ids, context ids, labels and weights, for a number of rows that `multiple` divides.

    The labels are spans, or with a teacher their distributions.
    """
    filled = rows + rows[:1] * (-len(rows) % multiple)
    questions, windows, spans, _ = zip(*filled, strict=True)
    labels: np.ndarray = np.array(spans, np.int32)
    if teacher_weight:
        labels = _pad(tuple(row.distributions(teacher_weight).T for row in filled)).transpose(0, 2, 1)
    weights = np.arange(len(filled)) < len(rows)
    return _pad(questions), _pad(windows), labels, weights.astype(np.float32)


def _pad(texts: tuple[np.ndarray, ...]) -> np.ndarray:
    lengths, joined = np.array([len(each) for each in texts]), np.concatenate(texts)
    padded = lengths.max() + -lengths.max() % LENGTH_STEP
    result = np.zeros((len(texts), padded, *joined.shape[1:]), joined.dtype)
    result[np.arange(padded) < lengths[:, None]] = joined
    return result

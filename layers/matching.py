"""MPCM's multi-perspective context matching."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from layers.base import Layer, Shape, Tensor, inverse_norm, pairwise_dot, register, unit

STRATEGIES = ("full", "max", "mean")


@register
class MultiPerspectiveMatching(Layer):
    """m_k = cos(W_k ∘ p, W_k ∘ q), between each context word p and the question, in each direction.

    `full` matches p with the question's final state, `max` keeps the best match over the question's words,
    and `mean` averages over them.

    The cosine is p · (W_k ∘ unit(W_k ∘ q)) / ‖W_k ∘ p‖, and ‖W_k ∘ p‖² is p² · W_k². So the perspectives
    expand only the short question, never the context.

    Args:
        perspectives: the rows of each W.
        strategies: which of "full", "max" and "mean" to use.
        l2: the weight of an L2 penalty on W.

    Call with `context` `[batch, context, 2 * units]` and `question` `[batch, question, 2 * units]`, forward
    halves first, and `question_mask`. Returns `[batch, context, strategies * 2 * perspectives]`, nested in
    that order.

    >>> matching = MultiPerspectiveMatching(5)
    >>> tuple(matching(np.ones((2, 7, 8)), np.ones((2, 3, 8)), np.ones((2, 3), bool)).shape)
    (2, 7, 30)
    """

    def __init__(
        self, perspectives: int, strategies: Sequence[str] = STRATEGIES, l2: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if not strategies or not set(strategies) <= set(STRATEGIES):
            raise ValueError(f"strategies must be some of {STRATEGIES}, not {strategies}")
        self.perspectives = perspectives
        self.strategies = tuple(strategies)
        self.l2 = l2

    def build(self, context_shape: Any, question_shape: Shape) -> None:
        self.kernel = self.add_weight(
            (len(self.strategies), 2, self.perspectives, context_shape[-1] // 2),
            keras.initializers.RandomUniform(-0.5, 0.5),
            regularizer=keras.regularizers.L2(self.l2) if self.l2 else None,
            name="kernel",
        )

    def call(self, context: Tensor, question: Tensor, question_mask: Tensor) -> Tensor:
        real = ops.cast(question_mask, self.compute_dtype)
        shares = real / ops.maximum(ops.sum(real, axis=1, keepdims=True), 1)
        # The forward LSTM ends at the question's last word, and the backward one at its first.
        positions, last = (
            ops.arange(ops.shape(real)[1]),
            ops.sum(ops.cast(question_mask, "int32"), 1)[:, None] - 1,
        )
        ends = [ops.cast(positions == end, real.dtype) * real for end in (last, 0)]
        halves = zip(ops.split(context, 2, axis=-1), ops.split(question, 2, axis=-1), ends, strict=True)

        matches = []
        for weights, (p, q, end) in zip((self.kernel[:, 0], self.kernel[:, 1]), halves, strict=True):
            dots = []
            for strategy, w in zip(self.strategies, ops.unstack(weights, len(self.strategies)), strict=True):
                if strategy == "full":
                    dots.append(pairwise_dot(p, _probes(ops.matmul(end[:, None], q), w)[:, 0]))
                elif strategy == "mean":
                    dots.append(pairwise_dot(p, ops.sum(_probes(q, w) * shares[..., None, None], axis=1)))
                else:
                    # Padding that repeats the final word cannot change a maximum.
                    filled = ops.where(question_mask[..., None], q, ops.matmul(end[:, None], q))
                    dots.append(self._best_dots(p, _probes(filled, w)))
            squares = ops.reshape(ops.square(weights), (-1, p.shape[-1]))
            norms = ops.matmul(ops.reshape(ops.square(p), (-1, p.shape[-1])), ops.transpose(squares))
            cosines = ops.reshape(ops.concatenate(dots, axis=-1), ops.shape(norms)) * inverse_norm(norms)
            matches.append(ops.reshape(cosines, (-1, len(self.strategies), self.perspectives)))
        width = len(self.strategies) * 2 * self.perspectives
        return ops.reshape(ops.concatenate(matches, axis=-1), (*ops.shape(context)[:2], width))

    def _best_dots(self, p: Tensor, probes: Tensor) -> Tensor:
        (batch, words, _, units), length = ops.shape(probes), ops.shape(p)[1]
        dots = pairwise_dot(ops.reshape(probes, (batch, words * self.perspectives, units)), p)
        best = ops.max(ops.reshape(dots, (batch, words, self.perspectives * length)), axis=1)
        return ops.transpose(ops.reshape(best, (batch, self.perspectives, length)), (0, 2, 1))


def _probes(q: Tensor, w: Tensor) -> Tensor:
    """W_k ∘ unit(W_k ∘ q) for each word and perspective, `[batch, words, perspectives, units]`."""
    return unit(q[:, :, None] * w) * w

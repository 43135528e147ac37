"""The training loss of each head, and the probabilities that it gives the logits."""

from typing import Any

import keras
from keras import ops

from layers.base import MASKED, Tensor, mask_logits, register, take

# With all logits at zero, a paragraph of e⁵ ≈ 150 words is as likely to hold the answer as not.
EVEN_ODDS = 10.0


def evidence(logits: Tensor) -> Tensor:
    """The log-odds that each row holds the answer, from its logits `[batch, 2, context]`.

    A softmax ignores the level of its logits, which leaves the level free to carry this. Unlike a softmax, it
    can be compared between windows and between contexts.
    """
    return ops.sum(ops.logsumexp(logits, axis=-1), axis=-1) - EVEN_ODDS


@register
class SpanLoss(keras.losses.Loss):
    """−log p(start) − log p(end), and with `no_answer` also the cross-entropy of `evidence`.

    Call with the labels and the logits `[batch, 2, context]`. The labels are the first and last word of each
    answer `[batch, 2]`, which are −1 where the row holds none. Soft labels are the distributions of those two
    `[batch, 2, context]`, which are zero where it holds none.

    >>> round(float(SpanLoss()(np.array([[0, 1]]), np.zeros((1, 2, 4)))), 3)
    2.773
    """

    def __init__(self, no_answer: bool = False, name: str = "span_loss", **kwargs: Any) -> None:
        super().__init__(name=name, dtype="float32", **kwargs)
        self.no_answer = no_answer

    def call(self, labels: Tensor, logits: Tensor) -> Tensor:
        if len(labels.shape) == 2:
            at_answer = ops.cast(labels, "int32")[..., None] == ops.arange(ops.shape(logits)[-1])
            labels = ops.cast(at_answer, logits.dtype)
        answered = ops.sum(labels[:, 0], axis=-1)
        loss = self.of_answer(labels, answered, logits)
        if self.no_answer:
            loss = loss + ops.softplus((1 - 2 * answered) * evidence(logits))
        return loss

    def of_answer(self, labels: Tensor, answered: Tensor, logits: Tensor) -> Tensor:
        return -ops.sum(labels * ops.log_softmax(logits), axis=(1, 2))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"no_answer": self.no_answer}


@register
class ChunkLoss(SpanLoss):
    """For a `ChunkHead`: the cross-entropy of one softmax over all the spans of at most `longest` words."""

    def __init__(self, no_answer: bool = False, longest: int = 15, **kwargs: Any) -> None:
        super().__init__(no_answer, **kwargs)
        self.longest = longest

    def of_answer(self, labels: Tensor, answered: Tensor, logits: Tensor) -> Tensor:
        words = ops.shape(logits)[-1]
        last = ops.arange(words)[:, None] + ops.arange(self.longest)
        chunks = logits[:, 0, :, None] + take(logits[:, 1], ops.minimum(last, words - 1), axis=1)
        total = ops.logsumexp(mask_logits(chunks, last < words), axis=(1, 2))
        return answered * total - ops.sum(labels * logits, axis=(1, 2))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"longest": self.longest}


@register
class TagLoss(SpanLoss):
    """For a `TagHead`: the sum over the words of the binary cross-entropy of being inside the answer."""

    def of_answer(self, labels: Tensor, answered: Tensor, logits: Tensor) -> Tensor:
        started, ended = ops.unstack(ops.cumsum(labels, axis=-1), 2, axis=1)
        inside, tags = ops.clip(started - ended + labels[:, 1], 0, 1), logits[:, 1]
        return ops.sum(ops.where(tags > MASKED / 2, ops.softplus(tags) - inside * tags, 0), axis=-1)

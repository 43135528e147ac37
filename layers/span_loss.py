"""The training loss, and the probabilities that it gives the logits."""

from typing import Any

import keras
from keras import ops

from layers.base import Tensor, register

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

    Call with the first and last word of each answer `[batch, 2]`, which are −1 where the row holds none, and
    the logits `[batch, 2, context]`.

    >>> round(float(SpanLoss()(np.array([[0, 1]]), np.zeros((1, 2, 4)))), 3)
    2.773
    """

    def __init__(self, no_answer: bool = False, name: str = "span_loss", **kwargs: Any) -> None:
        super().__init__(name=name, dtype="float32", **kwargs)
        self.no_answer = no_answer

    def call(self, spans: Tensor, logits: Tensor) -> Tensor:
        spans = ops.cast(spans, "int32")
        at_answer = ops.cast(spans[..., None] == ops.arange(ops.shape(logits)[-1]), logits.dtype)
        loss = -ops.sum(at_answer * ops.log_softmax(logits), axis=(1, 2))
        if self.no_answer:
            loss += ops.softplus(ops.where(spans[:, 0] >= 0, -1.0, 1.0) * evidence(logits))
        return loss

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"no_answer": self.no_answer}

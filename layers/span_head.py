"""The output layer."""

from typing import Any

import keras
from keras import ops

from layers.base import MASKED, Layer, Tensor, mask_logits, pairwise_dot, register
from layers.dropout import SequenceDropout


@register
class SpanHead(Layer):
    """Scores each context word as the start and as the end of the answer: w₁ᵀ b_i and w₂ᵀ b_i.

    Args:
        hidden_units: the width of one tanh layer before those two vectors, or 0 for none.
        ask_question: whether w₁ and w₂ depend on the question, pooled by attention.
        dropout, shared_dropout: on the inputs, as in `RecurrentStack`.

    Call with `context` `[batch, context, width]`, `question` `[batch, question, width]` and their masks.
    Returns float32 logits `[batch, 2, context]`, starts first.

    >>> masks = np.ones((2, 7), bool), np.ones((2, 3), bool)
    >>> tuple(SpanHead()(np.ones((2, 7, 4)), np.ones((2, 3, 4)), *masks).shape)
    (2, 2, 7)
    """

    def __init__(
        self,
        hidden_units: int = 0,
        ask_question: bool = False,
        dropout: float = 0.0,
        shared_dropout: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.ask_question = ask_question
        self.dropout = SequenceDropout(dropout, shared_dropout, name="dropout")
        self.hidden = keras.layers.Dense(hidden_units, "tanh", name="hidden") if hidden_units else None

    def build(self, context_shape: Any, question_shape: Any) -> None:
        width = context_shape[-1]
        if self.hidden:
            self.hidden.build(context_shape)
            width = self.hidden.units
        self.kernel = self.add_weight((2, width), keras.initializers.RandomNormal(stddev=0.02), name="kernel")
        if self.ask_question:
            self.pooling = self.add_weight((question_shape[-1],), "zeros", name="pooling")
            self.question_kernel = self.add_weight(
                (question_shape[-1], 2 * width), "zeros", name="question_kernel"
            )

    def call(
        self,
        context: Tensor,
        question: Tensor,
        context_mask: Tensor,
        question_mask: Tensor,
        training: bool | None = None,
    ) -> Tensor:
        context = self.dropout(context, training=training)
        context = self.hidden(context) if self.hidden else context
        batch, _, width = ops.shape(context)
        vectors = ops.broadcast_to(self.kernel, (batch, 2, width))
        if self.ask_question:
            weights = ops.softmax(mask_logits(ops.sum(question * self.pooling, axis=-1), question_mask))
            pooled = ops.sum(weights[..., None] * question, axis=1) * width**-0.5
            vectors += ops.reshape(ops.matmul(pooled, self.question_kernel), (batch, 2, width))
        logits = ops.cast(ops.transpose(pairwise_dot(context, vectors), (0, 2, 1)), "float32")
        return ops.where(context_mask[:, None], logits, MASKED)

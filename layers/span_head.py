"""The output layer, and the two others that the papers try or propose."""

from typing import Any

import keras
from keras import ops

from layers.base import MASKED, Layer, Tensor, mask_logits, pairwise_dot, register
from layers.dropout import SequenceDropout
from layers.span_loss import EVEN_ODDS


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
            vectors = vectors + ops.reshape(ops.matmul(pooled, self.question_kernel), (batch, 2, width))
        return ops.where(context_mask[:, None], self.logits(context, vectors), MASKED)

    def logits(self, context: Tensor, vectors: Tensor) -> Tensor:
        return ops.cast(ops.transpose(pairwise_dot(context, vectors), (0, 2, 1)), "float32")


@register
class ChunkHead(SpanHead):
    """Scores the chunk from word i to word j as wᵀ [b→_i; b←_j], which is a start logit plus an end logit.

    So a start sees only the forward half of its word, and an end the backward half. `ChunkLoss` and
    `BestChunk` normalise over the chunks. The arguments and shapes are `SpanHead`'s.
    """

    def logits(self, context: Tensor, vectors: Tensor) -> Tensor:
        forward = ops.arange(vectors.shape[-1]) < vectors.shape[-1] // 2
        return super().logits(context, vectors * ops.cast(ops.stack([forward, ~forward]), vectors.dtype))


@register
class TagHead(SpanHead):
    """Gives each word's log-odds of being inside the answer, for `TagLoss` and `MaxSumSpan`.

    The arguments and shapes are `SpanHead`'s. The second row has the tags. The first has them raised, so
    that `evidence` is even where the words' odds add up to one.
    """

    def build(self, context_shape: Any, question_shape: Any) -> None:
        super().build(context_shape, question_shape)
        # About one word in forty is inside an answer.
        self.bias = self.add_weight((), keras.initializers.Constant(-3.7), autocast=False, name="bias")

    def logits(self, context: Tensor, vectors: Tensor) -> Tensor:
        tags = super().logits(context, vectors[:, 1:]) + self.bias
        return ops.concatenate([tags + EVEN_ODDS, tags], axis=1)

"""What a context word is told of the question before it is encoded."""

from typing import Any

from keras import ops

from layers.base import Layer, Tensor, dense, mask_logits, register

# The kernels start at zero, and at this scale learn at about the pace of the words' own projection.
SCALE = 0.3


@register
class QuestionHint(Layer):
    """h_i = Σ_j relu(cos_ij)² A q_j + P Σ_j softmax(w · q)_j q_j: the question words that word i is like,
    and what is being asked.

    Call with `cosine` `[batch, context, question]`, `question` `[batch, question, width]` and
    `question_mask`. Returns `[batch, context, width]`.

    >>> tuple(QuestionHint()(np.ones((2, 7, 3)), np.ones((2, 3, 4)), np.ones((2, 3), bool)).shape)
    (2, 7, 4)
    """

    def build(self, cosine_shape: Any, question_shape: Any) -> None:
        width = question_shape[-1]
        self.aligned = self.add_weight((width, width), "zeros", name="aligned")
        self.pooled = self.add_weight((width, width), "zeros", name="pooled")
        self.pooling = self.add_weight((width,), "zeros", name="pooling")

    def call(self, cosine: Tensor, question: Tensor, question_mask: Tensor) -> Tensor:
        shares = ops.softmax(mask_logits(ops.sum(question * self.pooling, axis=-1), question_mask))
        question = question * ops.cast(question_mask, question.dtype)[..., None] * SCALE
        aligned = ops.matmul(ops.square(ops.relu(cosine)), dense(question, self.aligned))
        return aligned + dense(ops.matmul(shares[:, None], question), self.pooled)

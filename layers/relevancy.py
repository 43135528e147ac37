"""MPCM's relevancy filter."""

from typing import Any

from keras import ops

from layers.base import Layer, Tensor, inverse_norm, mask_logits, pairwise_dot, register, unit


@register
class RelevancyFilter(Layer):
    """r_i = max_j cos(p_i, q_j) and p'_i = r_i p_i: a context word counts as far as it is like the question.

    Args:
        residual: scale by 1 + r instead, so that a word unlike the question is still seen.

    Call with `context` `[batch, context, width]`, `question` `[batch, question, width]` and `question_mask`.
    Returns the filtered context and r `[batch, context]`. A negative r stays negative.

    >>> filtered, relevancy = RelevancyFilter()(np.ones((2, 7, 4)), np.ones((2, 3, 4)), np.ones((2, 3), bool))
    >>> round(float(relevancy[0, 0]), 3)
    1.0
    """

    def __init__(self, residual: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.residual = residual

    def call(self, context: Tensor, question: Tensor, question_mask: Tensor) -> tuple[Tensor, Tensor]:
        best = ops.max(mask_logits(pairwise_dot(context, unit(question)), question_mask[:, None]), axis=-1)
        best = best * ops.cast(ops.any(question_mask, axis=1, keepdims=True), best.dtype)
        relevancy = best * inverse_norm(ops.sum(ops.square(context), axis=-1))
        return context * (relevancy + float(self.residual))[..., None], relevancy

"""BiDAF's attention layer: the similarity matrix, and attention over it in both directions."""

import keras
from keras import ops

from layers.base import Layer, Product, Shape, Tensor, dense, mask_logits, pairwise_dot, register


@register
class SimilarityMatrix(Layer):
    """S[i, j] = wᵀ [c_i; q_j; c_i ∘ q_j].

    That is c_i · (w₁ + w₃ ∘ q_j) + w₂ · q_j: one batched product, with no tensor of every pair's features.

    Call with `context` `[batch, context, width]` and `question` `[batch, question, width]`. Returns
    `[batch, context, question]`.

    >>> tuple(SimilarityMatrix()(np.ones((2, 7, 4)), np.ones((2, 3, 4))).shape)
    (2, 7, 3)
    """

    def build(self, context_shape: Shape, question_shape: Shape) -> None:
        # It starts as a dot product, so that like words attend to each other from the first step.
        dot_product = keras.initializers.Constant([[0.0], [0.0], [0.1]])
        self.kernel = self.add_weight((3, context_shape[-1]), dot_product, name="kernel")

    def call(self, context: Tensor, question: Tensor) -> Tensor:
        of_context, of_question, of_product = ops.split(self.kernel, 3)
        question_term = ops.sum(question * of_question, axis=-1)
        return pairwise_dot(context, of_context + of_product * question) + question_term[:, None]


@register
class ContextToQuestion(Layer):
    """α_i = softmax(S[i, :]) and a_i = Σ_j α_ij q_j: what each context word finds in the question.

    Returns a `[batch, context, width]` and α `[batch, context, question]`.

    >>> attended, weights = ContextToQuestion()(np.ones((2, 7, 3)), np.ones((2, 3, 4)), np.ones((2, 3), bool))
    >>> tuple(attended.shape)
    (2, 7, 4)
    """

    def call(self, similarity: Tensor, question: Tensor, question_mask: Tensor) -> tuple[Tensor, Tensor]:
        weights = ops.softmax(mask_logits(similarity, question_mask[:, None]))
        return ops.matmul(weights, question), weights


@register
class QuestionToContext(Layer):
    """β = softmax(max_j S[:, j]) and c' = Σ_i β_i c_i: the context words that matter most to the question.

    Returns c' `[batch, 1, width]` and β `[batch, context]`.

    >>> masks = np.ones((2, 7), bool), np.ones((2, 3), bool)
    >>> summary, weights = QuestionToContext()(np.ones((2, 7, 3)), np.ones((2, 7, 4)), *masks)
    >>> tuple(summary.shape)
    (2, 1, 4)
    """

    def call(
        self, similarity: Tensor, context: Tensor, context_mask: Tensor, question_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        best = ops.max(mask_logits(similarity, question_mask[:, None]), axis=-1)
        weights = ops.softmax(mask_logits(best, context_mask))
        return ops.matmul(weights[:, None], context), weights


def flow(
    context: Tensor, question: Tensor, alpha: Tensor, attended: Tensor, summary: Tensor
) -> tuple[Tensor, Product]:
    """G_i = [c_i; a_i; c_i ∘ a_i; c_i ∘ c'], and a function that gives G @ W at half the cost, without G.

    a @ W is α @ (q @ W), which has the length of the question, and c' scales the rows of W as well as it
    scales c.
    """
    both = context * attended

    def times(kernel: Tensor) -> Tensor:
        of_context, of_attended, of_both, of_summary = ops.split(ops.cast(kernel, context.dtype), 4)
        folded = of_context + ops.transpose(summary, (0, 2, 1)) * of_summary
        return (
            ops.matmul(context, folded)
            + ops.matmul(alpha, dense(question, of_attended))
            + dense(both, of_both)
        )

    return ops.concatenate([context, attended, both, context * summary], axis=-1), times

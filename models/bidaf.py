"""BiDAF, after "Machine Comprehension Using Bidirectional Attention" (Ghorbani and Kiani)."""

from keras import ops

import layers
from layers.base import Tensor, pairwise_dot, register
from models.span_model import Inputs, SpanModel


@register
class BiDAF(SpanModel):
    """Attention flows from the context to the question and back. The arguments are `SpanModel`'s."""

    model_name = "bidaf"

    def make_layers(self) -> None:
        a = self.architecture
        # The paper drops the contextual layer's outputs too. A residual path must stay whole.
        self.dropout = (
            None if a.residual else layers.SequenceDropout(a.dropout, a.shared_dropout, name="dropout")
        )
        self.context_to_question = layers.ContextToQuestion(name="context_to_question")
        if a.attention == "bidirectional":
            self.similarity = layers.SimilarityMatrix(name="similarity")
            self.question_to_context = layers.QuestionToContext(name="question_to_context")
        if a.end_lstm:
            self.end_modeling = self.stack(["lstm"], a.modeling_dropout, name="end_modeling")

    def call(self, inputs: Inputs, training: bool | None = None, explain: bool = False) -> Tensor:
        # Embedding and contextual layers.
        context, question, context_mask, question_mask = self.embed(inputs, training)
        context = self.encode_alone(context, inputs, training)
        question, _ = self.question_encoder(question, question_mask, training=training)
        if self.dropout:
            context, question = (self.dropout(each, training=training) for each in (context, question))

        # Attention layer.
        both_ways = self.architecture.attention == "bidirectional"
        similarity = (self.similarity if both_ways else pairwise_dot)(context, question)
        attended, alpha = self.context_to_question(similarity, question, question_mask)
        seen = {"similarity": similarity, "context_to_question": alpha}
        if both_ways:
            summary, seen["question_to_context"] = self.question_to_context(
                similarity, context, context_mask, question_mask
            )
            flow, flow_times = layers.flow(context, question, alpha, attended, summary)
        else:
            flow, flow_times = ops.concatenate([context, attended], axis=-1), None

        # Modelling and output layers.
        modeled, _ = self.modeling(flow, context_mask, product=flow_times, training=training)
        logits = self.point(modeled, flow, question, (context_mask, question_mask), training)
        return {"logits": logits} | seen if explain else logits

    def point(
        self,
        modeled: Tensor,
        flow: Tensor,
        question: Tensor,
        masks: tuple[Tensor, Tensor],
        training: bool | None,
    ) -> Tensor:
        """The output layer, with the two additions that the paper tried and left out."""

        def logits_of(words: Tensor) -> Tensor:
            words = (
                ops.concatenate([flow, words], axis=-1) if self.architecture.head_sees_attention else words
            )
            return self.head(words, question, *masks, training=training)

        if not self.architecture.end_lstm:
            return logits_of(modeled)
        for_end, _ = self.end_modeling(modeled, masks[0], training=training)
        return ops.stack([logits_of(modeled)[:, 0], logits_of(for_end)[:, 1]], axis=1)

"""BiDAF, after "Machine Comprehension Using Bidirectional Attention" (Ghorbani and Kiani)."""

import layers
from layers.base import Tensor, register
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
        self.similarity = layers.SimilarityMatrix(name="similarity")
        self.context_to_question = layers.ContextToQuestion(name="context_to_question")
        self.question_to_context = layers.QuestionToContext(name="question_to_context")

    def call(self, inputs: Inputs, training: bool | None = None, explain: bool = False) -> Tensor:
        # Embedding and contextual layers.
        context, question, context_mask, question_mask = self.embed(inputs, training)
        context = self.encode_alone(context, inputs, training)
        question, _ = self.question_encoder(question, question_mask, training=training)
        if self.dropout:
            context, question = (self.dropout(each, training=training) for each in (context, question))

        # Attention layer.
        similarity = self.similarity(context, question)
        attended, alpha = self.context_to_question(similarity, question, question_mask)
        summary, beta = self.question_to_context(similarity, context, context_mask, question_mask)
        flow, flow_times = layers.flow(context, question, alpha, attended, summary)

        # Modelling and output layers.
        modeled, _ = self.modeling(flow, context_mask, product=flow_times, training=training)
        logits = self.head(modeled, question, context_mask, question_mask, training=training)
        if explain:
            return {
                "logits": logits,
                "similarity": similarity,
                "context_to_question": alpha,
                "question_to_context": beta,
            }
        return logits

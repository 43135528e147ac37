"""MPCM, after "Machine Question and Answering" (Chang, Jiang and Le)."""

from keras import ops

import layers
from layers.base import Tensor, pairwise_dot, register, unit
from models.span_model import Inputs, SpanModel


@register
class MPCM(SpanModel):
    """Each word is matched with the question from many perspectives. The arguments are `SpanModel`'s."""

    model_name = "mpcm"

    def make_layers(self) -> None:
        a = self.architecture
        self.relevancy_filter = layers.RelevancyFilter(a.residual, name="relevancy_filter")
        self.matching = layers.MultiPerspectiveMatching(
            a.perspectives, a.matchings, a.perspective_l2, name="matching"
        )

    def call(self, inputs: Inputs, training: bool | None = None, explain: bool = False) -> Tensor:
        # Relevancy filter.
        words, question_words, context_mask, question_mask = self.embed(inputs, training)
        filtered, relevancy = self.relevancy_filter(words, question_words, question_mask)
        context = filtered if self.architecture.relevancy_filter else words

        # Encoding: the context starts from the state in which the question ends.
        question, state = self.question_encoder(question_words, question_mask, training=training)
        context, _ = self.encoder(context, context_mask, state, training=training)

        # Matching. A residual model keeps the encoded context beside its matches.
        matches = self.matching(context, question, question_mask)
        features = ops.concatenate([context, matches], axis=-1) if self.architecture.residual else matches

        # Aggregation and prediction.
        aggregated, _ = self.modeling(features, context_mask, training=training)
        logits = self.head(aggregated, question, context_mask, question_mask, training=training)
        if explain:
            cosine = pairwise_dot(unit(words), unit(question_words))
            return {"logits": logits, "similarity": cosine, "relevancy": relevancy, "matches": matches}
        return logits

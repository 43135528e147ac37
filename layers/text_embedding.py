"""The embedding layer of both models."""

from collections.abc import Mapping
from typing import Any

import keras
from keras import ops

from layers.base import Layer, Tensor, mask_logits, pairwise_dot, register, take, unit
from layers.character_cnn import CharacterCNN
from layers.question_hint import QuestionHint
from layers.word_embedding import WordEmbedding

# oneDNN compiles a kernel for each new shape, so training pads the distinct words to a multiple of this.
DISTINCT_STEP = 64


@register
class TextEmbedding(Layer):
    """Turns the tokenizer's output into one vector for each word of the context and of the question.

    Whatever depends on the word alone is computed once for each distinct word in the batch.

    Args:
        pieces, vector_size: the shape of the table of word vectors, which is `words.table`.
        character_filters: the width of a `CharacterCNN` that is joined to the word vectors, or 0 for none.
        feature_width: if not 0, each word also gets its shape and three features of how it matches the other
            text (same word, same stem, highest cosine), and everything is projected to this width.
        dropout: on the word vectors, before that projection.
        question_hint: whether, with a `feature_width`, each context word also gets a `QuestionHint`.

    Call with a batch from `Tokenizer.encode`. Returns `[batch, context, width]`, `[batch, question, width]`.
    """

    def __init__(
        self,
        pieces: int,
        vector_size: int,
        character_filters: int = 0,
        feature_width: int = 0,
        dropout: float = 0.0,
        question_hint: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.feature_width = feature_width
        self.words = WordEmbedding(pieces, vector_size, normalize=bool(feature_width), name="words")
        self.characters = CharacterCNN(character_filters, name="characters") if character_filters else None
        self.hint = QuestionHint(name="hint") if feature_width and question_hint else None
        if feature_width:
            self.dropout = keras.layers.Dropout(dropout, name="dropout")
            self.word_projection = keras.layers.Dense(feature_width, name="word_projection")
            # A match is a strong hint, so its three inputs start out as loud as all of the word's.
            loud = keras.initializers.RandomNormal(stddev=0.5)
            self.match_projection = keras.layers.Dense(
                feature_width, use_bias=False, kernel_initializer=loud, name="match_projection"
            )

    def call(self, inputs: Mapping[str, Tensor], training: bool | None = None) -> tuple[Tensor, Tensor]:
        def both_texts(name: str) -> Tensor:
            return ops.concatenate([inputs[f"context_{name}"], inputs[f"question_{name}"]], axis=1)

        ids = both_texts("words")
        _, first_place, index = ops.unique(ops.ravel(ids), False, return_index=True, return_inverse=True)
        index = ops.reshape(index, ops.shape(ids))
        context_length = ops.shape(inputs["context_words"])[1]
        if training:
            count = ops.shape(first_place)[0]
            first_place = take(first_place, ops.arange(count + -count % DISTINCT_STEP) % count)

        def of_distinct_words(name: str) -> Tensor:
            feature = both_texts(name)
            return take(ops.reshape(feature, (-1, feature.shape[-1])), first_place)

        def in_place(distinct: Tensor) -> tuple[Tensor, Tensor]:
            return take(distinct, index[:, :context_length]), take(distinct, index[:, context_length:])

        vectors = self.words(of_distinct_words("pieces"))
        spelling = [self.characters(of_distinct_words("characters"))] if self.characters else []
        if not self.feature_width:
            return in_place(ops.concatenate([vectors, *spelling], axis=-1))

        shapes = ops.cast(of_distinct_words("shapes"), self.compute_dtype)
        words = ops.concatenate([self.dropout(vectors, training=training), *spelling, shapes], axis=-1)
        context, question = in_place(self.word_projection(words))
        cosine = pairwise_dot(*in_place(unit(vectors)))
        if self.hint:
            context = context + self.hint(cosine, question, inputs["question_words"] != 0)
        context_match, question_match = self._matches(inputs, cosine)
        return context + self.match_projection(context_match), question + self.match_projection(
            question_match
        )

    def _matches(self, inputs: Mapping[str, Tensor], cosine: Tensor) -> tuple[Tensor, Tensor]:
        """For each word of each text, its best match in the other, `[batch, words, 3]`."""
        same = [
            ops.cast(
                inputs[f"context_{name}"][:, :, None] == inputs[f"question_{name}"][:, None], cosine.dtype
            )
            for name in ("forms", "stems")
        ]
        context_mask, question_mask = inputs["context_words"] != 0, inputs["question_words"] != 0
        best_cosines = (
            ops.max(mask_logits(cosine, question_mask[:, None]), axis=2),
            ops.max(mask_logits(cosine, context_mask[:, :, None]), axis=1),
        )
        context, question = (
            ops.stack([*(ops.max(equal, axis) for equal in same), ops.maximum(best, -1)], axis=-1)
            for axis, best in zip((2, 1), best_cosines, strict=True)
        )
        return context, question

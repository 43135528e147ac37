"""Word vectors from spelling."""

from typing import Any

from keras import ops

from layers.base import Layer, Shape, Tensor, register, take


@register
class CharacterCNN(Layer):
    """Embeds each character, convolves, and takes the ReLU of the maximum over the word's real characters.

    Args:
        filters: the width of the output.
        kernel_size: the characters that a filter sees at once.
        character_width: the width of a character's embedding.
        alphabet: the number of character ids.

    Call with character ids `[..., characters]`, where 0 is padding. Returns `[..., filters]`.

    >>> tuple(CharacterCNN(6)(np.array([[65, 100, 97, 0]])).shape)
    (1, 6)
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int = 5,
        character_width: int = 20,
        alphabet: int = 256,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.table = self.add_weight((alphabet, character_width), "glorot_uniform", name="table")
        self.kernel = self.add_weight(
            (kernel_size, character_width, filters), "glorot_uniform", name="kernel"
        )
        self.bias = self.add_weight((filters,), "zeros", name="bias")

    def call(self, characters: Tensor) -> Tensor:
        by_word = ops.reshape(ops.cast(characters, "int32"), (-1, ops.shape(characters)[-1]))
        real = ops.cast(by_word > 0, self.compute_dtype)[..., None]
        embedded = take(self.table, by_word) * real
        # Nothing is below zero after the ReLU, so padding that is set to zero never wins the maximum.
        features = ops.relu(ops.conv(embedded, self.kernel, padding="same") + self.bias) * real
        return ops.reshape(ops.max(features, axis=1), (*ops.shape(characters)[:-1], self.filters))

    def compute_output_shape(self, characters_shape: Shape) -> Shape:
        return (*characters_shape[:-1], self.filters)

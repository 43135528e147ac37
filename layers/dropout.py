"""Dropout for sequences."""

from typing import Any

import keras
from keras import ops

from layers.base import Layer, Tensor, register


@register
class SequenceDropout(Layer):
    """Dropout on `[batch, time, width]`.

    Args:
        rate: the share of the features to drop.
        shared: whether one mask serves all the words of a row.
    """

    def __init__(self, rate: float, shared: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate
        self.shared = shared
        self.seed = keras.random.SeedGenerator()
        self.built = True

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if not training or not self.rate:
            return inputs
        if not self.shared:
            return keras.random.dropout(inputs, self.rate, seed=self.seed)
        # A product broadcasts much faster than the selection that `noise_shape` leads to.
        batch, _, width = ops.shape(inputs)
        return inputs * keras.random.dropout(
            ops.ones((batch, 1, width), inputs.dtype), self.rate, seed=self.seed
        )

"""Dropout for sequences."""

from typing import Any

import keras
from keras import ops

from layers.base import Layer, Tensor, register, take

# Random numbers are slow to draw, so each word picks one of this many masks, which are new at every call.
MASKS = 256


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
        batch, time, width = ops.shape(inputs)
        ones = ops.ones((batch, 1, width) if self.shared else (MASKS, width), inputs.dtype)
        masks = keras.random.dropout(ones, self.rate, seed=self.seed)
        if not self.shared:
            masks = take(masks, keras.random.randint((batch, time), 0, MASKS, seed=self.seed))
        return inputs * masks

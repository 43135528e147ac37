"""The encoder of the BiDAF paper's baseline."""

from collections.abc import Sequence
from typing import Any

import keras

from layers.base import Layer, Shape, Tensor, register


@register
class BiGRU(Layer):
    """Keras' own bidirectional GRU, called as `BiLSTM` is. A state is the forward h and the backward h.

    Args:
        units: the width of each direction.

    >>> outputs, state = BiGRU(8)(np.ones((2, 5, 3)), np.ones((2, 5), bool))
    >>> tuple(outputs.shape), len(state)
    ((2, 5, 16), 2)
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # The cuDNN path asserts on its mask, which an export must not do.
        one = keras.layers.GRU(units, return_sequences=True, return_state=True, use_cudnn=False, name="gru")
        self.both = keras.layers.Bidirectional(one, name="both")
        for layer in (self.both, self.both.forward_layer, self.both.backward_layer):
            layer.supports_masking = True  # they do obey a mask, but would warn that they drop it

    def build(self, inputs_shape: Shape) -> None:
        self.both.build(inputs_shape)

    def call(
        self, inputs: Tensor, mask: Tensor, initial_state: Sequence[Tensor] | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        outputs, *state = self.both(inputs, mask=mask, initial_state=initial_state)
        return keras.ops.where(mask[..., None], outputs, 0), state

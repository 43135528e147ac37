"""Attention of a text over itself."""

from typing import Any

import keras
from keras import ops

from layers.base import Layer, Tensor, mask_logits, pairwise_dot, register


@register
class SelfAttention(Layer):
    """One head: softmax(Q Kᵀ / √units) V, projected back to the width of the inputs.

    Args:
        units: the width of the queries, keys and values.

    Call with `inputs` `[batch, time, width]` and `mask` `[batch, time]`. Returns the shape of `inputs`.

    >>> tuple(SelfAttention(4)(np.ones((2, 7, 8)), np.ones((2, 7), bool)).shape)
    (2, 7, 8)
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, inputs_shape: Any) -> None:
        self.query, self.key, self.value = (
            keras.layers.Dense(self.units, use_bias=False, name=name) for name in ("query", "key", "value")
        )
        self.merge = keras.layers.Dense(inputs_shape[-1], use_bias=False, name="merge")
        for projection in (self.query, self.key, self.value):
            projection.build(inputs_shape)
        self.merge.build((*inputs_shape[:-1], self.units))

    def call(self, inputs: Tensor, mask: Tensor) -> Tensor:
        logits = pairwise_dot(self.query(inputs) * self.units**-0.5, self.key(inputs))
        return self.merge(ops.matmul(ops.softmax(mask_logits(logits, mask[:, None])), self.value(inputs)))

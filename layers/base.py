"""What every layer here shares: registration, explicit masks and a few tensor helpers."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

if ON_TENSORFLOW := keras.backend.backend() == "tensorflow":
    import tensorflow as tf

Tensor = Any
Shape = tuple[int | None, ...]
Product = Callable[[Tensor], Tensor]  # a quick way to multiply some inputs by a kernel

register = keras.saving.register_keras_serializable("spanzoo")

# The logit of a padded word. Its exponential is zero, and it fits in float16.
MASKED = -30_000.0


class Layer(keras.layers.Layer):
    """A layer that takes its masks as arguments, and attaches none to what it returns."""

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        return None


def take(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    """`ops.take` for indices that are never negative. On TensorFlow, Keras spends five ops on those."""
    return (tf.gather if ON_TENSORFLOW else ops.take)(ops.convert_to_tensor(x), indices, axis=axis)


def mask_logits(logits: Tensor, mask: Tensor) -> Tensor:
    """Pushes the logits out of reach where `mask`, which is broadcast, is false."""
    return logits + (1 - ops.cast(mask, logits.dtype)) * MASKED


def inverse_norm(squared_norm: Tensor) -> Tensor:
    """1 / ‖v‖ from ‖v‖². A zero vector gets a cosine of zero and a finite gradient."""
    is_half = keras.backend.standardize_dtype(squared_norm.dtype) == "float16"
    return ops.rsqrt(ops.maximum(squared_norm, 1e-3 if is_half else 1e-12))


def unit(vectors: Tensor) -> Tensor:
    """Scales the last axis to length one."""
    return vectors * inverse_norm(ops.sum(ops.square(vectors), axis=-1, keepdims=True))


def dense(inputs: Tensor, kernel: Tensor) -> Tensor:
    """`[batch, time, width] @ [width, units]` as one large product, not one a row."""
    rows = ops.matmul(ops.reshape(inputs, (-1, kernel.shape[0])), kernel)
    return ops.reshape(rows, (*ops.shape(inputs)[:2], kernel.shape[1]))


def pairwise_dot(left: Tensor, right: Tensor) -> Tensor:
    """`[batch, n, width]` and `[batch, m, width]` to `[batch, n, m]`."""
    return ops.matmul(left, ops.transpose(right, (0, 2, 1)))

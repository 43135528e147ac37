"""A masked bidirectional LSTM."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from layers.base import ON_TENSORFLOW, Product, Shape, Tensor, register, take

if ON_TENSORFLOW:
    from layers import lstm_kernels as kernels

# Up to this many weights in one direction, the fused kernel infers faster than the loop.
FUSED_WEIGHTS = 100_000


@register
class BiLSTM(keras.layers.Layer):
    """What `Bidirectional(LSTM(units, return_sequences=True))` computes, with the same weights, but faster.

    Args:
        units: the width of each direction.
        return_state: whether to return the final state too.

    Call with `inputs` `[batch, time, width]`, a `mask` `[batch, time]` and, optionally, an `initial_state`.
    A state is forward h, forward c, backward h, backward c, each `[batch, units]`. The output is
    `[batch, time, 2 * units]`, and zero at the padding. A `product`, if given, is a quicker way to
    multiply wide inputs by a kernel.

    >>> outputs, state = BiLSTM(8, return_state=True)(np.ones((2, 5, 3)))
    >>> tuple(outputs.shape), len(state)
    ((2, 5, 16), 4)
    """

    def __init__(self, units: int, return_state: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.return_state = return_state

    def build(self, inputs_shape: Shape) -> None:
        gates = 4 * self.units
        open_forget_gate = keras.initializers.Constant(np.repeat([0.0, 1.0, 0.0, 0.0], self.units))
        parts = [
            ("kernel", (inputs_shape[-1], gates), "glorot_uniform"),
            ("recurrent_kernel", (self.units, gates), "orthogonal"),
            ("bias", (gates,), open_forget_gate),
        ]
        self.directions = [
            [
                self.add_weight(shape, start, name=f"{side}_{name}", autocast=False)
                for name, shape, start in parts
            ]
            for side in ("forward", "backward")
        ]

    def call(
        self,
        inputs: Tensor,
        mask: Tensor = None,
        initial_state: Sequence[Tensor] | None = None,
        training: bool | None = None,
        product: Product | None = None,
    ) -> Tensor:
        mask = ops.ones(ops.shape(inputs)[:2], "bool") if mask is None else mask
        batch, time = ops.shape(mask)
        lengths = ops.sum(ops.cast(mask, "int32"), axis=1)
        zeros = [ops.zeros((batch, self.units), "float32")] * 4
        first = [ops.cast(part, "float32") for part in initial_state or zeros]

        # The step at which each word is read. In both directions the padding comes last.
        real_so_far = ops.cumsum(ops.cast(mask, "int32"), axis=1)
        padding = lengths[:, None] + ops.arange(time) - real_so_far
        steps = (
            ops.where(mask, real_so_far - 1, padding),
            ops.where(mask, lengths[:, None] - real_so_far, padding),
        )
        results = [
            self._direction(inputs, product, step, lengths, weights, state, bool(training))
            for step, weights, state in zip(steps, self.directions, (first[:2], first[2:]), strict=True)
        ]
        outputs = ops.concatenate([ops.cast(output, inputs.dtype) for output, _ in results], axis=-1)
        outputs = outputs * ops.cast(mask, outputs.dtype)[..., None]
        if not self.return_state:
            return outputs
        last = [*results[0][1], *results[1][1]]
        state = [ops.where(lengths[:, None] > 0, new, old) for new, old in zip(last, first, strict=True)]
        return outputs, [ops.cast(part, inputs.dtype) for part in state]

    def _direction(
        self,
        inputs: Tensor,
        product: Product | None,
        step: Tensor,
        lengths: Tensor,
        weights: Tensor,
        state: Tensor,
        training: bool,
    ) -> tuple[Tensor, list[Tensor]]:
        """Reads each word at its `step`, and returns the outputs in their places and the final state."""
        (batch, time), width = ops.shape(step), inputs.shape[-1]
        rows, gates = ops.arange(batch), 4 * self.units
        # One gather both reorders the words and makes them time-major.
        word_order = ops.reshape(step * batch + rows[:, None], (-1,))
        step_order = ops.scatter(word_order[:, None], ops.arange(batch * time), (batch * time,))

        def permute(x: Tensor, order: Tensor, inverse: Tensor, *shape: Tensor) -> Tensor:
            flat = ops.reshape(x, (-1, x.shape[-1]))
            moved = kernels.permute(flat, order, inverse) if training and ON_TENSORFLOW else take(flat, order)
            return ops.reshape(moved, (*shape, x.shape[-1]))

        def by_step(x: Tensor) -> Tensor:
            return permute(x, step_order, word_order, time, batch)

        def at_last_word(x: Tensor) -> Tensor:
            return take(ops.reshape(x, (-1, self.units)), ops.maximum(lengths - 1, 0) * batch + rows)

        kernel, recurrent, bias = weights = [ops.convert_to_tensor(weight) for weight in weights]
        if not ON_TENSORFLOW:
            h, c = _scan(by_step(inputs), weights, state)
        elif kernels.wants_cudnn():
            h, c = kernels.cudnn(by_step(inputs), weights, state, lengths)
        elif not training and (width + self.units) * gates <= FUSED_WEIGHTS:
            h, c = kernels.fused(by_step(inputs), weights, state)
        elif width > gates:  # reorder whichever is narrower
            products = (
                product(kernel) + ops.cast(bias, inputs.dtype)
                if product
                else kernels.project(inputs, kernel, bias)
            )
            h, c = kernels.looped(by_step(products), recurrent, state, training)
        else:
            h, c = kernels.looped(kernels.project(by_step(inputs), kernel, bias), recurrent, state, training)
        last_c = c if len(c.shape) == 2 else at_last_word(c)
        return permute(h, word_order, step_order, batch, time), [at_last_word(h), last_c]

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> Tensor:
        return (previous_mask, [None] * 4) if self.return_state else previous_mask

    def compute_output_shape(self, inputs_shape: Shape) -> Any:
        outputs = (*inputs_shape[:2], 2 * self.units)
        return (outputs, [(inputs_shape[0], self.units)] * 4) if self.return_state else outputs


def _scan(steps: Tensor, weights: Sequence[Tensor], state: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The LSTM's equations in `keras.ops`, for JAX and PyTorch."""
    kernel, recurrent, bias = weights

    def step(state: Tensor, product: Tensor) -> Tensor:
        i, f, g, o = ops.split(product + ops.matmul(state[0], recurrent), 4, axis=-1)
        c = ops.sigmoid(f) * state[1] + ops.sigmoid(i) * ops.tanh(g)
        state = (ops.sigmoid(o) * ops.tanh(c), c)
        return state, state

    return ops.scan(step, tuple(state), ops.matmul(ops.cast(steps, "float32"), kernel) + bias)[1]

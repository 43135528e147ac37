"""BiLSTMs, and perhaps other blocks, one upon another."""

from collections.abc import Sequence
from typing import Any

import keras

from layers.base import Layer, Product, Tensor, register
from layers.bigru import BiGRU
from layers.bilstm import BiLSTM
from layers.dropout import SequenceDropout
from layers.self_attention import SelfAttention


@register
class RecurrentStack(Layer):
    """A stack of blocks, with dropout on the input of each.

    Args:
        units: the width of each direction of an LSTM. The output is twice as wide.
        blocks: "lstm", "gru", "attention" or "dense" for each block, from the bottom up.
        dropout: the share of each block's inputs to drop.
        shared_dropout: whether one dropout mask serves all the words of a row.
        residual: if true, a block computes RMSNorm(x + block(x)), and inputs of another width first pass
            through a dense ReLU layer.

    Call with `inputs` `[batch, time, width]`, `mask` `[batch, time]` and, optionally, an `initial_state` for
    the first LSTM or GRU. Returns `[batch, time, 2 * units]`, and that block's final state. A `product`, as
    `flow` gives, stands in for the inputs wherever no dropout comes between them and a kernel.

    >>> outputs, state = RecurrentStack(4, ["lstm", "lstm"])(np.ones((2, 7, 3)), np.ones((2, 7), bool))
    >>> tuple(outputs.shape)
    (2, 7, 8)
    """

    def __init__(
        self,
        units: int,
        blocks: Sequence[str] = ("lstm",),
        dropout: float = 0.0,
        shared_dropout: bool = False,
        residual: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        kinds: dict[str, Any] = {
            "lstm": lambda name: BiLSTM(units, True, name=name),
            "gru": lambda name: BiGRU(units, name=name),
            "attention": lambda name: SelfAttention(units, name=name),
            "dense": lambda name: keras.layers.Dense(2 * units, "relu", name=name),
        }
        self.width = 2 * units
        self.residual = residual
        self.blocks = [kinds[kind](f"{kind}_{index}") for index, kind in enumerate(blocks)]
        self.dropout = SequenceDropout(dropout, shared_dropout, name="dropout")
        self.norms = [
            keras.layers.RMSNormalization(epsilon=1e-3, name=f"{block.name}_norm")
            for block in self.blocks
            if residual
        ]

    def build(self, inputs_shape: Any) -> None:
        self.projection = None
        if self.residual and inputs_shape[-1] != self.width:
            self.projection = keras.layers.Dense(self.width, "relu", name="projection")
            self.projection.build(inputs_shape)
            inputs_shape = (*inputs_shape[:-1], self.width)
        for block in self.blocks:
            block.build(inputs_shape)
            if not isinstance(block, SelfAttention):
                inputs_shape = (*inputs_shape[:-1], self.width)
        for norm in self.norms:
            norm.build(inputs_shape)

    def call(
        self,
        inputs: Tensor,
        mask: Tensor,
        initial_state: Sequence[Tensor] | None = None,
        training: bool | None = None,
        product: Product | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        x = inputs
        if self.projection and product:
            x = keras.ops.relu(
                product(self.projection.kernel) + keras.ops.cast(self.projection.bias, x.dtype)
            )
        elif self.projection:
            x = self.projection(x)
        first_state: list[Tensor] = []
        for index, block in enumerate(self.blocks):
            dropped = self.dropout(x, training=training)
            if isinstance(block, BiLSTM | BiGRU):
                quick = {"product": product} if dropped is inputs and isinstance(block, BiLSTM) else {}
                y, state = block(
                    dropped, mask, None if first_state else initial_state, training=training, **quick
                )
                first_state = first_state or state
            else:
                y = block(dropped, mask) if isinstance(block, SelfAttention) else block(dropped)
            x = self.norms[index](x + y) if self.residual else y
        return x, first_state

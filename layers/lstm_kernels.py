"""Three TensorFlow kernels for one direction of an LSTM. They compute the same thing.

Each takes time-major `inputs` `[time, batch, width]`, the weights in Keras' layout (gates in the order
i, f, g, o) and the initial `(h, c)`. Each returns h and c at every step, `[time, batch, units]`. No step is
masked: padding comes last, where it cannot reach a real word.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Sequence

import tensorflow as tf

Weights = Sequence[tf.Tensor]  # kernel, recurrent kernel, bias
State = Sequence[tf.Tensor]  # h, c

_portable = contextvars.ContextVar("portable", default=False)


@contextlib.contextmanager
def portable() -> Iterator[None]:
    """For graphs that only infer, and will be saved. Those traced in this block have no cuDNN, which needs a
    GPU, and no custom gradient, which TensorFlow would warn of at every load."""
    token = _portable.set(True)
    try:
        yield
    finally:
        _portable.reset(token)


def wants_cudnn() -> bool:
    return not _portable.get() and bool(tf.config.list_logical_devices("GPU"))


def permute(rows: tf.Tensor, order: tf.Tensor, inverse: tf.Tensor) -> tf.Tensor:
    """`rows[order]`, whose gradient is one more gather, where a plain gather's would be a scatter."""

    @tf.custom_gradient
    def gather(x: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        return tf.gather(x, order), lambda gradient: tf.gather(gradient, inverse)

    return gather(rows)


def fused(inputs: tf.Tensor, weights: Weights, state: State) -> State:
    """The whole sequence in one op. The fastest way to infer while the weights fit in a core's cache."""
    run = _block_lstm if _portable.get() else _fused_with_gradient
    return run(*(tf.cast(each, tf.float32) for each in (inputs, *weights, *state)))


def project(inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """The inputs' share of the gates: one product for all steps, in the inputs' precision."""
    products = tf.nn.bias_add(_rows(inputs) @ tf.cast(kernel, inputs.dtype), tf.cast(bias, inputs.dtype))
    return tf.reshape(products, [tf.shape(inputs)[0], tf.shape(inputs)[1], kernel.shape[1]])


def looped(products: tf.Tensor, recurrent: tf.Tensor, state: State, training: bool) -> State:
    """The recurrence over what `project` gives, as a loop in float32."""
    arguments = tf.cast(products, tf.float32), tf.cast(recurrent, tf.float32), *state
    steps = _recurrence_with_gradient(*arguments) if training else _forward(*arguments, keep=False)
    return [tf.ensure_shape(each, [*products.shape[:2], recurrent.shape[0]]) for each in steps]


def cudnn(inputs: tf.Tensor, weights: Weights, state: State, lengths: tf.Tensor) -> State:
    """cuDNN's kernel. It gives h at every step, but c only at each row's last one, `[batch, units]`."""
    result = tf.raw_ops.CudnnRNNV3(
        input=tf.cast(inputs, tf.float32),
        input_h=state[0][None],
        input_c=state[1][None],
        params=cudnn_parameters(weights),
        sequence_lengths=tf.maximum(lengths, 1),  # it refuses a row that is all padding
        rnn_mode="lstm",
    )
    return result.output, result.output_c[0]


def cudnn_parameters(weights: Weights) -> tf.Tensor:
    """cuDNN wants each gate's matrix transposed, and a second bias, which is left at zero."""
    kernel, recurrent, bias = (tf.cast(weight, tf.float32) for weight in weights)
    parts = [tf.transpose(kernel), tf.transpose(recurrent), tf.zeros_like(bias), bias]
    return tf.concat([tf.reshape(part, [-1]) for part in parts], 0)


def _rows(steps: tf.Tensor) -> tf.Tensor:
    return tf.reshape(steps, [-1, tf.shape(steps)[-1]])


def _block_lstm(*arguments: tf.Tensor) -> State:
    inputs, kernel, recurrent, bias, h, c = arguments
    no_peephole = tf.zeros(recurrent.shape[:1])
    result = tf.raw_ops.BlockLSTMV2(
        seq_len_max=tf.shape(inputs, tf.int64)[0],
        x=inputs,
        h_prev=h,
        cs_prev=c,
        w=tf.concat([kernel, recurrent], 0),
        b=bias,
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
    )
    return result.h, result.cs


@tf.custom_gradient
def _fused_with_gradient(*arguments: tf.Tensor) -> tuple[State, Callable]:
    """TensorFlow's own gradient of this op does not match the LSTM's, so the loop supplies it."""
    inputs, kernel, recurrent, bias, h, c = arguments

    def gradient(*upstream: tf.Tensor) -> State:
        with tf.GradientTape() as tape:
            tape.watch(arguments)
            outputs = tuple(looped(project(inputs, kernel, bias), recurrent, (h, c), training=True))
        return tape.gradient(outputs, arguments, upstream)

    return _block_lstm(*arguments), gradient


@functools.cache
def _traced(loop: Callable, signature: tuple) -> Callable:
    function = tf.function(loop, autograph=False, experimental_attributes={"_noinline": True})
    return function.get_concrete_function(*signature)


def _on_one_thread(loop: Callable, *arguments: tf.Tensor) -> list[tf.Tensor]:
    """Runs a loop as one op, which is traced once for all sizes, on TensorFlow's single-threaded executor.

    That has less to do for each small op than the usual one. It pays on a batch, and not on one question.
    """
    signature = tuple(tf.TensorSpec([None] * x.shape.rank, x.dtype) for x in arguments)
    with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
        return _traced(loop, signature)(*arguments)


def _forward(
    products: tf.Tensor, recurrent: tf.Tensor, h: tf.Tensor, c: tf.Tensor, *, keep: bool = True
) -> list[tf.Tensor]:
    """Returns h and c at every step and, to `keep` for the gradient: tanh(c), the last c, i, f, g and o."""
    steps = tf.shape(products)[0]

    def step(t: tf.Tensor, h: tf.Tensor, last_c: tf.Tensor, records: list) -> tuple:
        i, f, g, o = tf.split(products[t] + tf.matmul(h, recurrent), 4, axis=1)
        i, f, g, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(g), tf.sigmoid(o)
        c = f * last_c + i * g
        tanh_c = tf.tanh(c)
        h = o * tanh_c
        values = (h, c, tanh_c, last_c, i, f, g, o)
        return t + 1, h, c, [record.write(t, value) for record, value in zip(records, values, strict=False)]

    records = [tf.TensorArray(tf.float32, steps, element_shape=h.shape) for _ in range(8 if keep else 2)]
    all_h, all_c, *kept = tf.while_loop(lambda t, *_: t < steps, step, (0, h, c, records))[-1]
    return [all_h.stack(), all_c.stack(), *(record.flow for record in kept)]


def _backward(
    all_dh: tf.Tensor, all_dc: tf.Tensor, transposed: tf.Tensor, *kept: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Back-propagation through time: the gradients of the gates at every step, and of the first h and c."""
    through_sigmoid, through_tanh = tf.raw_ops.SigmoidGrad, tf.raw_ops.TanhGrad
    read = functools.partial(tf.raw_ops.TensorListGetItem, element_shape=[-1, -1], element_dtype=tf.float32)

    def step(t: tf.Tensor, dh: tf.Tensor, dc: tf.Tensor, d_gates: tf.TensorArray) -> tuple:
        tanh_c, last_c, i, f, g, o = (read(input_handle=record, index=t) for record in kept)
        dh += all_dh[t]
        dc += all_dc[t] + through_tanh(y=tanh_c, dy=dh * o)
        di, df = through_sigmoid(y=i, dy=dc * g), through_sigmoid(y=f, dy=dc * last_c)
        dg, do = through_tanh(y=g, dy=dc * i), through_sigmoid(y=o, dy=dh * tanh_c)
        gates = tf.concat([di, df, dg, do], axis=1)
        return t - 1, tf.matmul(gates, transposed), dc * f, d_gates.write(t, gates)

    steps, zeros = tf.shape(all_dh)[0], tf.zeros_like(all_dh[0])
    start = (steps - 1, zeros, zeros, tf.TensorArray(tf.float32, steps))
    _, dh, dc, d_gates = tf.while_loop(lambda t, *_: t >= 0, step, start)
    return d_gates.stack(), dh, dc


@tf.custom_gradient
def _recurrence_with_gradient(*arguments: tf.Tensor) -> tuple[State, Callable]:
    """The loop finds only the gates' gradients. The recurrent kernel's is then one large product, where
    automatic differentiation would make a small one at every step."""
    products, recurrent, first_h, first_c = map(tf.stop_gradient, arguments)
    all_h, all_c, *kept = _on_one_thread(_forward, products, recurrent, first_h, first_c)

    def gradient(*upstream: tf.Tensor) -> State:
        all_dh, all_dc = map(tf.convert_to_tensor, upstream)
        d_products, dh, dc = _on_one_thread(_backward, all_dh, all_dc, tf.transpose(recurrent), *kept)
        d_recurrent = tf.matmul(_rows(all_h[:-1]), _rows(d_products[1:]), transpose_a=True)
        d_recurrent += tf.matmul(first_h, d_products[0], transpose_a=True)
        gradients = d_products, d_recurrent, dh, dc
        return [tf.ensure_shape(each, like.shape) for each, like in zip(gradients, arguments, strict=True)]

    return (all_h, all_c), gradient

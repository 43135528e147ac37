import keras
import numpy as np
import pytest
import tensorflow as tf
from keras.src.backend.tensorflow.rnn import _standardize_cudnn_weights

from layers import BiLSTM, bilstm, lstm_kernels
from tests.layers.helpers import assert_same_function, normal, randomize, texts


def check_against_stock_keras(training, wrap=lambda function: function, width=5):
    inputs, _, mask, _ = texts(width)
    state = [normal(3, 4, seed=seed) for seed in range(4)]
    ours = BiLSTM(4, return_state=True)
    stock = keras.layers.Bidirectional(
        keras.layers.LSTM(4, return_sequences=True, return_state=True, use_cudnn=False)
    )
    ours.build(inputs.shape)
    stock.build(inputs.shape)
    randomize(ours)
    for theirs, mine in zip(stock.weights, ours.weights, strict=True):
        theirs._value = mine.value

    def slow():
        outputs, *final = stock(inputs, initial_state=state, mask=mask)
        return outputs, final

    fast = wrap(lambda inputs, state: ours(inputs, mask, state, training=training))
    assert_same_function(lambda: fast(inputs, state), slow, [inputs, *state, *ours.weights])


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function], ids=["eager", "graph"])
@pytest.mark.parametrize("kernel", ["fused", "looped", "looped with its own gradient", "keras.ops"])
def test_each_kernel_equals_stock_keras(kernel, wrap, monkeypatch):
    monkeypatch.setattr(bilstm, "FUSED_WEIGHTS", 10**6 if kernel == "fused" else 0)
    monkeypatch.setattr(bilstm, "ON_TENSORFLOW", kernel != "keras.ops")
    monkeypatch.setattr(lstm_kernels, "wants_cudnn", lambda: False)
    check_against_stock_keras("gradient" in kernel, wrap)


@pytest.mark.parametrize("training", [False, True])
def test_wide_inputs_equal_stock_keras(training, monkeypatch):
    monkeypatch.setattr(bilstm, "FUSED_WEIGHTS", 0)
    check_against_stock_keras(training, tf.function, width=20)


@pytest.mark.gpu
@pytest.mark.skipif(not tf.config.list_physical_devices("GPU"), reason="no GPU")
@pytest.mark.parametrize("training", [False, True])
def test_cudnn_equals_stock_keras(training):
    tf.config.experimental.enable_tensor_float_32_execution(False)
    assert "CudnnRNNV3" in traced_ops()
    check_against_stock_keras(training, tf.function)
    assert not np.any(BiLSTM(4)(normal(2, 3, 5), tf.zeros((2, 3), tf.bool), training=training))


def traced_ops():
    layer = BiLSTM(4)
    layer.build((None, None, 5))
    graph = tf.function(lambda x: layer(x)).get_concrete_function(tf.TensorSpec([None, None, 5])).graph
    return {op.type for op in graph.get_operations()}


def test_a_visible_gpu_selects_cudnn_unless_the_graph_must_be_portable(monkeypatch):
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: ["a GPU"])
    assert "CudnnRNNV3" in traced_ops()
    with lstm_kernels.portable():
        assert "CudnnRNNV3" not in traced_ops()


def test_cudnn_gets_its_weights_in_the_layout_that_keras_gives_it():
    kernel, recurrent, bias = normal(5, 16), normal(4, 16), normal(16)
    matrices = [*tf.split(kernel, 4, axis=1), *tf.split(recurrent, 4, axis=1)]
    biases = tf.split(tf.concat([tf.zeros(16), bias], 0), 8)
    wanted = _standardize_cudnn_weights(matrices, biases, tf.constant([-1]), transpose_weights=True)
    np.testing.assert_array_equal(lstm_kernels.cudnn_parameters([kernel, recurrent, bias]), wanted)


@pytest.mark.parametrize("training", [False, True])
def test_a_row_of_padding_gives_zeros_and_keeps_its_state(training):
    state = [normal(2, 4, seed=seed) for seed in range(4)]
    mask = tf.sequence_mask([0, 3])
    outputs, final = BiLSTM(4, return_state=True)(normal(2, 3, 5), mask, state, training=training)
    assert not np.any(outputs[0]) and np.all(outputs[1])
    np.testing.assert_array_equal(np.array(final)[:, 0], np.array(state)[:, 0])


def test_it_follows_keras_masks_through_a_stack():
    model = keras.Sequential([keras.layers.Embedding(9, 3, mask_zero=True), BiLSTM(4), BiLSTM(2)])
    alone, padded = model(np.array([[1, 2, 3]])), model(np.array([[0, 1, 2, 0, 3, 0]]))
    np.testing.assert_allclose(padded.numpy()[:, [1, 2, 4]], alone, atol=1e-6)

"""Layers that were saved under TensorFlow give the same outputs and gradients under PyTorch."""

import importlib.util

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import python
from tests.layers.helpers import randomize
from tests.layers.test_contract import CASES, each_layer, functional

REPLAY = """
import pathlib, sys
import torch, keras, numpy as np, layers

for path in pathlib.Path(sys.argv[1]).glob("*.keras"):
    model = keras.saving.load_model(path)
    inputs = [keras.ops.convert_to_tensor(x) for x in np.load(path.with_suffix(".in.npz")).values()]
    sources = [x.requires_grad_() for x in inputs if x.is_floating_point()]
    sources += [weight.value for weight in model.trainable_weights]
    results = keras.tree.flatten(model(inputs))
    if total := sum(y.sin().sum() for y in results if y.requires_grad):
        results += torch.autograd.grad(total, sources, materialize_grads=True)
    np.savez(path.with_suffix(".out.npz"), *map(keras.ops.convert_to_numpy, results))
"""


def outputs_and_gradients(model, inputs):
    sources = [x for x in inputs if x.dtype.is_floating] + [each.value for each in model.trainable_weights]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        outputs = keras.tree.flatten(model(inputs))
        total = sum(tf.reduce_sum(tf.sin(y)) for y in outputs if y.dtype.is_floating)
    return [*outputs, *map(tf.convert_to_tensor, tape.gradient(total, sources, unconnected_gradients="zero"))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not importlib.util.find_spec("torch"):
        pytest.skip("the teacher extra is not installed")
    folder = tmp_path_factory.mktemp("layers")
    for kind in CASES:
        model, inputs = functional(kind)
        randomize(model)
        model.save(folder / f"{kind.__name__}.keras")
        np.savez(folder / f"{kind.__name__}.in.npz", *inputs)
        np.savez(folder / f"{kind.__name__}.wanted.npz", *outputs_and_gradients(model, inputs))
    result = python("-c", REPLAY, folder, env={"KERAS_BACKEND": "torch"})
    assert result.returncode == 0, result.stderr
    return folder


@each_layer
def test_pytorch_agrees(kind, folder):
    got, wanted = (np.load(folder / f"{kind.__name__}.{side}.npz").values() for side in ("out", "wanted"))
    for left, right in zip(got, wanted, strict=True):
        np.testing.assert_allclose(left, right, rtol=1e-4, atol=2e-5)

"""What every layer promises: it works in a Keras model, is saved with it, and is finite in each precision."""

import doctest
import importlib
import pkgutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import layers
from tests.layers.helpers import normal, texts

context, question, context_mask, question_mask = texts(4)
similarity, ids = normal(3, 7, 4, seed=1), tf.constant([[[1, 2, 0], [3, 0, 0]]] * 3)
features = {
    f"{side}_{name}": value
    for side in ("question", "context")
    for name, value in [
        *((name, ids[..., 0]) for name in ("words", "forms", "stems")),
        *((name, ids) for name in ("pieces", "characters", "shapes")),
    ]
}
CASES = {
    layers.BiLSTM: ({"units": 3, "return_state": True}, [context, context_mask]),
    layers.CharacterCNN: ({"filters": 3}, [ids]),
    layers.ContextToQuestion: ({}, [similarity, question, question_mask]),
    layers.MultiPerspectiveMatching: ({"perspectives": 2, "l2": 0.1}, [context, question, question_mask]),
    layers.QuestionHint: ({}, [similarity, question, question_mask]),
    layers.QuestionToContext: ({}, [similarity, context, context_mask, question_mask]),
    layers.RecurrentStack: (
        {"units": 3, "blocks": ["lstm", "attention"], "residual": True},
        [context, context_mask],
    ),
    layers.RelevancyFilter: ({"residual": True}, [context, question, question_mask]),
    layers.SelfAttention: ({"units": 3}, [context, context_mask]),
    layers.SequenceDropout: ({"rate": 0.5, "shared": True}, [context]),
    layers.SimilarityMatrix: ({}, [context, question]),
    layers.BiGRU: ({"units": 3}, [context, context_mask]),
    **{
        kind: ({"hidden_units": 3, "ask_question": True}, [context, question, context_mask, question_mask])
        for kind in (layers.SpanHead, layers.ChunkHead, layers.TagHead)
    },
    layers.TextEmbedding: (
        {"pieces": 5, "vector_size": 3, "character_filters": 2, "feature_width": 4},
        [features],
    ),
    layers.WordEmbedding: ({"pieces": 5, "width": 3, "normalize": True}, [ids]),
    **{
        kind: ({}, [normal(3, 2, 7)])
        for kind in [*layers.SpanDecoder.__subclasses__(), *layers.BestSpan.__subclasses__()]
    },
}
each_layer = pytest.mark.parametrize("kind", CASES, ids=lambda kind: kind.__name__)


def test_every_layer_has_a_case():
    assert {kind.__name__ for kind in CASES} == set(layers.__all__) - {
        "SpanDecoder",
        "SpanLoss",
        "ChunkLoss",
        "TagLoss",
        "flow",
    }


def functional(kind):
    """The layer's case as a model, and its inputs."""
    options, arguments = CASES[kind]
    flat = tf.nest.flatten(arguments)
    inputs = [keras.Input(each.shape[1:], dtype=each.dtype.name) for each in flat]
    outputs = kind(**options)(*tf.nest.pack_sequence_as(arguments, inputs))
    return keras.Model(inputs, tf.nest.flatten(outputs)), flat


@each_layer
def test_a_functional_model_is_saved_and_loaded(kind, tmp_path):
    model, flat = functional(kind)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    for got, wanted in zip(tf.nest.flatten(loaded(flat)), tf.nest.flatten(model(flat)), strict=True):
        np.testing.assert_array_equal(got, wanted)


@each_layer
@pytest.mark.parametrize("precision", ["float32", "mixed_bfloat16", "mixed_float16"])
def test_zero_vectors_and_rows_of_padding_stay_finite(kind, precision):
    options, arguments = CASES[kind]

    def spoil(x):
        """The first row is zeros or false. The second is zero vectors under a real mask."""
        spoilt = 1 if x.dtype == tf.bool else 2
        return tf.concat([tf.zeros_like(x[:spoilt]), x[spoilt:]], 0)

    arguments = tf.nest.map_structure(spoil, arguments)
    floats = [each for each in tf.nest.flatten(arguments) if each.dtype.is_floating]
    keras.config.set_dtype_policy(precision)
    try:
        layer = kind(**options)
        with tf.GradientTape() as tape:
            tape.watch(floats)
            outputs = [
                tf.cast(each, tf.float32) for each in tf.nest.flatten(layer(*arguments, training=True))
            ]
    finally:
        keras.config.set_dtype_policy("float32")
    gradients = tape.gradient(outputs, [*floats, *layer.trainable_weights])
    for each in [*outputs, *(gradient for gradient in gradients if gradient is not None)]:
        assert np.isfinite(tf.cast(tf.convert_to_tensor(each), tf.float32)).all()


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(layers.__path__)])
def test_the_docstring_examples_run(name):
    assert not doctest.testmod(importlib.import_module(f"layers.{name}"), extraglobs={"np": np}).failed

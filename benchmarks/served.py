"""An export, called as TensorFlow Serving calls it: through a session, with no XLA."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers its ops)

Ask = Callable[[Sequence[tuple[str, str]]], Any]


def open_export(version: Path | str) -> Ask:
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        signature = tf.compat.v1.saved_model.loader.load(session, ["serve"], str(version)).signature_def[
            "serving_default"
        ]
    outputs = {name: tensor.name for name, tensor in signature.outputs.items()}
    inputs = [signature.inputs[name].name for name in ("question", "context")]
    return lambda pairs: session.run(outputs, dict(zip(inputs, zip(*pairs, strict=True), strict=True)))

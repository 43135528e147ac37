"""One graph for all the batches of a dataset, in `fit` and `evaluate`.

Keras traces a step for the first batch's shapes, and again whenever another dimension turns out to vary.
Batches of text vary in three, and each trace takes seconds.
"""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


def traced_once(model: keras.Model, step: Callable, stock: Callable) -> Callable:
    """Runs `step` on an iterator's next batch, as Keras' own function `stock` does.

    That one keeps the other cases: a strategy, `train_on_batch`, and `compile`'s options for how to run.
    """
    if model.run_eagerly or model.jit_compile or model.steps_per_execution > 1:
        return stock
    graph = tf.function(lambda data: step(data), autograph=False)

    def function(iterator: Any) -> Any:
        if not isinstance(iterator, tf.data.Iterator):
            return stock(iterator)
        return graph.get_concrete_function(iterator.element_spec)(next(iterator))

    return function

"""Where training runs: one device, the GPUs of one host, or several hosts."""

import hashlib
import os
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from data_pipeline.batches import Batches
from data_pipeline.errors import InputError


def make_strategy(name: str) -> tf.distribute.Strategy:
    """Call this before any other use of TensorFlow's runtime, as `multi_worker` requires."""
    if name == "multi_worker":
        if not os.environ.get("TF_CONFIG"):
            raise InputError(
                "--strategy=multi_worker needs the TF_CONFIG variable, which describes the cluster"
            )
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"TF_CONFIG cannot be used: {error}") from error
    gpus = tf.config.list_logical_devices("GPU")
    if name == "mirrored" or len(gpus) > 1:
        return tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices("CPU"))
    return tf.distribute.get_strategy()


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that writes."""
    return not strategy.cluster_resolver or strategy.extended.should_checkpoint


def distribute(
    strategy: tf.distribute.Strategy, batches: Batches, first_step: int
) -> tf.distribute.DistributedDataset:
    """Every worker plans the same batches, and prepares only its own replicas' parts of each."""

    def mine(context: tf.distribute.InputContext) -> tf.data.Dataset:
        local = context.num_replicas_in_sync // context.num_input_pipelines
        first = context.input_pipeline_id * local
        return batches.dataset(first_step, context.num_replicas_in_sync, slice(first, first + local))

    return strategy.distribute_datasets_from_function(mine)


def check_same(strategy: tf.distribute.Strategy, what: str, data: bytes) -> None:
    digest = np.frombuffer(hashlib.sha256(data).digest(), np.uint8)
    if (from_chief(strategy, [digest])[0] != digest).any():
        raise InputError(f"this worker's {what} differ from the chief's")


def from_chief(strategy: tf.distribute.Strategy, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The chief's arrays, on every worker. Each worker passes arrays of the same shapes and types."""
    if not strategy.cluster_resolver:
        return list(arrays)
    # As a sum of bytes in which only one replica's are not zero, which is exact for every type.
    raw = np.frombuffer(b"".join(array.tobytes() for array in arrays), np.uint8).astype(np.float32)
    own = strategy.experimental_distribute_values_from_function(
        lambda context: tf.constant(raw * (context.replica_id_in_sync_group == 0))
    )
    total = strategy.reduce("sum", own, axis=None).numpy().astype(np.uint8)
    parts = np.split(total, np.cumsum([array.nbytes for array in arrays])[:-1])
    return [
        np.frombuffer(part.tobytes(), a.dtype).reshape(a.shape) for part, a in zip(parts, arrays, strict=True)
    ]

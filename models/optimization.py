"""The optimizer, its schedule, and the moving average of the weights."""

import keras
import tensorflow as tf

from models.settings import Training


def make_optimizer(training: Training, steps: int, weights: list[keras.Variable]) -> keras.Optimizer:
    """An optimizer whose schedule fits a run of `steps`."""
    warmup = min(training.warmup_steps, steps // 10)
    rate = keras.optimizers.schedules.CosineDecay(
        initial_learning_rate=training.learning_rate / (warmup + 1),
        warmup_target=training.learning_rate,
        warmup_steps=warmup,
        decay_steps=steps - warmup,
        alpha=1.0 if training.schedule == "constant" else 0.0,
    )
    optimizer = keras.optimizers.AdamW(
        rate,
        training.weight_decay,
        beta_2=training.beta_2,
        global_clipnorm=training.clip_norm or None,
        name="optimizer",
    )
    optimizer.exclude_from_weight_decay([weight for weight in weights if len(weight.shape) < 2])
    return optimizer


class MovingAverage:
    """An average of the weights that forgets fast at first, so that it is of use in a short run too.

    Keras' `use_ema` has no such warm-up. A `decay` of 0 makes this a copy of the weights.
    """

    def __init__(self, weights: list[keras.Variable], decay: float) -> None:
        self.weights, self.decay = weights, decay
        self.averages = [tf.Variable(weight.numpy(), trainable=False) for weight in weights]

    def update(self, step: tf.Tensor) -> None:
        steps = tf.cast(step, tf.float32)
        decay = tf.minimum(self.decay, steps / (steps + 20))
        for average, weight in zip(self.averages, self.weights, strict=True):
            average.assign(decay * average + (1 - decay) * tf.convert_to_tensor(weight.value))

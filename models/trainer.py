"""A model, its optimizer and its place in the data: the state of a run, and the step that advances it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from data_pipeline.corpus import Corpus
from data_pipeline.vectors import WordVectors
from models import distribution, storage
from models.job import Job
from models.optimization import MovingAverage, make_optimizer
from models.reader import Reader
from models.recipes import model_class
from models.span_model import precision


class Trainer:
    """Drives `SpanModel.train_step` under a strategy.

    `fit` cannot resume in the middle of an epoch, and fails on several workers, so this stands in for it.
    """

    def __init__(
        self, job: Job, corpus: Corpus, vectors: WordVectors, strategy: tf.distribute.Strategy
    ) -> None:
        training, settings = job.training, dataclasses.asdict(job.architecture)
        self.strategy, self.step = strategy, 0
        # The reader has a float32 model of its own, which gets the averaged weights.
        self._reader = Reader(model_class(job.model)(vectors, **settings))
        keras.utils.set_random_seed(training.seed)
        with strategy.scope(), precision(training.precision):
            self.model = model = model_class(job.model)(vectors, **settings)
            if job.init_from:
                storage.load_weights(model, job.init_from)
            self.batches = model.batches(corpus, training)
            self.steps = training.steps(self.batches.steps_per_epoch)
            model.compile(make_optimizer(training, self.steps, model.trainable_weights))
            model.optimizer.build(model.trainable_weights)
        self._reader.model.adapt(corpus.answer_lengths)
        self.average = MovingAverage(model.trainable_weights, training.average_decay)
        self._advance = tf.function(self._one_step, autograph=False)
        self._iterator: Any = None

    def advance(self, wants_to_stop: bool = False) -> tuple[float, bool]:
        """Takes a step. Returns its loss, and whether any worker wants to stop."""
        if self._iterator is None:
            self._iterator = iter(distribution.distribute(self.strategy, self.batches, self.step))
        loss, stop = self._advance(self._iterator, tf.constant(self.step), tf.constant(float(wants_to_stop)))
        self.step += 1
        return float(loss), bool(stop)

    def _one_step(
        self, iterator: Any, step: tf.Tensor, wants_to_stop: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        self.model.reset_metrics()
        logs = self.strategy.run(self.model.train_step, (next(iterator),))
        self.average.update(step)
        stop = self.strategy.reduce("sum", self.strategy.run(tf.identity, (wants_to_stop,)), axis=None)
        return self.strategy.experimental_local_results(logs["loss"])[0], stop

    def reader(self) -> Reader:
        """A reader with the average of the weights up to now."""
        for weight, average in zip(self._reader.model.trainable_weights, self.average.averages, strict=True):
            weight.assign(average)
        return self._reader

    def state(self) -> dict[str, np.ndarray]:
        """Everything that the next step depends on. The step number fixes the place in the data."""
        return {"step": np.array(self.step)} | {
            name: np.asarray(each.numpy()) for name, each in self._variables().items()
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.step, self._iterator = int(state["step"]), None
        for name, variable in self._variables().items():
            variable.assign(state[name])

    def _variables(self) -> dict[str, Any]:
        weights = {weight.path: weight for weight in self.model.trainable_weights}
        seeds = [each for each in self.model.variables if each.name == "seed_generator_state"]
        return {
            **weights,
            **{f"average/{name}": each for name, each in zip(weights, self.average.averages, strict=True)},
            **{each.path: each for each in self.model.optimizer.variables},
            **{f"dropout/{index}": each for index, each in enumerate(seeds)},
        }

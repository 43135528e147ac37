"""From a corpus to length-bucketed `tf.data` batches."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from data_pipeline.background import numpy_function
from data_pipeline.corpus import Corpus
from data_pipeline.rows import Row, as_arrays
from data_pipeline.tokenizer import Tokenizer
from data_pipeline.windows import plan_windows

POOL = 100  # batches that are sorted by length together
CANDIDATES = 8  # windows of the question's article, of which the most like the question is the negative
OTHER_ARTICLES = 0.15  # the share of negatives that come from anywhere instead

# Nothing here branches on a tensor, and AutoGraph would take seconds to rewrite the tokenizer.
_as_written = tf.autograph.experimental.do_not_convert


class Batches:
    """An endless stream of batches, in which the batch at any step depends only on the seed.

    An epoch has one row for each example, on the window that holds its answer. It also has `negatives` rows
    for each example, which put a question to a window that lacks the answer. Those teach a reader to say
    "not here", and so make its scores comparable between windows. With `same_rows`, every epoch
    has the same negatives, so that a validation loss changes only when the weights do.

    Until step `crop_steps`, a row keeps only `crop` words of its window, around its answer. Most of what a
    row teaches is near the answer, so those steps learn nearly as much in half the time.

    If the corpus has soft labels, they are flattened by `teacher_temperature`, and are `teacher_weight` of
    a row's label.
    """

    def __init__(
        self,
        corpus: Corpus,
        tokenizer: Tokenizer,
        *,
        batch_size: int,
        window: int,
        overlap: int,
        negatives: float = 0.0,
        seed: int = 0,
        same_rows: bool = False,
        crop: int = 0,
        crop_steps: int = 0,
        teacher_weight: float = 0.0,
        teacher_temperature: float = 1.0,
    ) -> None:
        self.corpus, self.tokenizer = corpus, tokenizer
        self.batch_size, self.window, self.seed, self.same_rows = batch_size, window, seed, same_rows
        self.crop, self.crop_steps = crop, crop_steps
        self.teacher_weight = teacher_weight if len(corpus.soft_labels) else 0.0
        self.teacher_temperature = teacher_temperature
        self.rows_per_epoch = len(corpus) + round(len(corpus) * negatives)
        self.steps_per_epoch = math.ceil(self.rows_per_epoch / batch_size)
        self._order = functools.lru_cache(2)(self._make_order)
        self._pool = functools.lru_cache(2)(self._make_pool)

        splits = corpus.contexts.splits
        plan = plan_windows(tf.constant(np.diff(splits), tf.int32), window, overlap)
        text = plan.text.numpy()
        self._firsts = splits[text] + plan.first.numpy()
        self._ends = self._firsts + plan.length.numpy()
        self._owned_from = splits[text] + plan.first_owned.numpy()
        self._context_windows = np.searchsorted(text, np.arange(len(splits)))
        self._by_article = np.argsort(corpus.articles[text], kind="stable")
        self._article_windows = np.cumsum(np.bincount(corpus.articles[text] + 1))  # ranges of `_by_article`
        sample = corpus.contexts.ids[:10_000_000]
        frequency = (np.bincount(sample, minlength=len(corpus.words)) + 1) / len(sample)
        self._rarity = np.maximum(-np.log(frequency * 200), 0.01)

    def dataset(self, first_step: int = 0, replicas: int = 1, mine: slice = slice(None)) -> tf.data.Dataset:
        """`(inputs, labels, weights)` for every step from `first_step` on.

        Each step's batch is cut into equal parts, one for each of the `replicas`, and the dataset gives the
        parts that `mine` selects. A row that only evens out the parts has a weight of 0.
        """
        parts = range(replicas)[mine]

        def arrays(number: int) -> list[np.ndarray]:
            step, index = divmod(number, len(parts))
            return [np.split(each, replicas)[parts[index]] for each in self._arrays(step, replicas)]

        return self._encoded(tf.data.Dataset.counter(first_step * len(parts)), arrays)

    def epochs(self, replicas: int = 1) -> tf.data.Dataset:
        """One epoch, as `fit` and `evaluate` want it. Each pass over the dataset is shuffled afresh."""
        firsts = itertools.count(0, self.steps_per_epoch)

        @_as_written
        def steps(_: tf.Tensor) -> tf.data.Dataset:
            first = numpy_function(lambda: np.int64(next(firsts)), [], tf.int64)
            return tf.data.Dataset.counter(tf.reshape(first, [])).take(self.steps_per_epoch)

        dataset = self._encoded(
            tf.data.Dataset.range(1).flat_map(steps), lambda step: self._arrays(step, replicas)
        )
        return dataset.apply(tf.data.experimental.assert_cardinality(self.steps_per_epoch))

    def rows(self, step: int) -> list[Row]:
        """The rows of the batch at this step."""
        epoch, place = divmod(step, self.steps_per_epoch)
        return self._pool(epoch, place // POOL)[place % POOL]

    def _arrays(self, step: int, replicas: int) -> tuple[np.ndarray, ...]:
        return as_arrays(self.rows(step), replicas, self.teacher_weight)

    def _make_order(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """The example of each row of an epoch, and the row's number. The negatives have the last numbers."""
        random = np.random.default_rng([self.seed, epoch])
        shuffled, numbers = random.permutation(len(self.corpus)), random.permutation(self.rows_per_epoch)
        if self.same_rows:
            shuffled = np.random.default_rng(self.seed).permutation(len(self.corpus))
        return shuffled[numbers % len(shuffled)], numbers

    def _make_pool(self, epoch: int, pool: int) -> list[list[Row]]:
        random, size = np.random.default_rng([self.seed, epoch, pool + 1]), self.batch_size
        rows = []
        for example, number in zip(
            *(each[pool * POOL * size :][: POOL * size] for each in self._order(epoch)), strict=True
        ):
            draws = np.random.default_rng([self.seed, number]) if self.same_rows else random
            rows.append(self._row(example, number >= len(self.corpus), draws))
        if self.crop and epoch * self.steps_per_epoch + pool * POOL < self.crop_steps:
            rows = [row.cropped(self.crop, random) for row in rows]
        rows.sort(key=lambda row: len(row.window))
        return [rows[start : start + size] for start in random.permutation(np.arange(0, len(rows), size))]

    def _row(self, example: int, negative: bool, random: np.random.Generator) -> Row:
        corpus, context = self.corpus, self.corpus.context[example]
        question = corpus.questions[example]
        if corpus.span[example, 0] < 0:
            return Row(question, self._words(int(random.integers(*self._context_windows[context:][:2]))))
        start, last = corpus.contexts.splits[context] + corpus.span[example]
        if negative and (window := self._without_answer(question, context, start, last, random)) is not None:
            return Row(question, window)
        owner = np.searchsorted(self._owned_from, start, "right") - 1
        end = max(self._ends[owner], last + 1)  # a long answer pulls the window along with it
        first = max(self._firsts[owner], end - self.window)
        soft = self._soft(example, np.arange(first, end) - corpus.contexts.splits[context])
        return Row(question, corpus.contexts.ids[first:end], (start - first, last - first), soft)

    def _soft(self, example: int, places: np.ndarray) -> np.ndarray | None:
        """The teacher's probabilities at these places in the example's context, `[2, places]`."""
        if not self.teacher_weight or (index := self.corpus.soft_index[example]) < 0:
            return None
        words, probabilities = self.corpus.soft_labels[index].transpose(1, 0, 2)
        weights = probabilities ** (1 / self.teacher_temperature)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        return ((words[..., None] == places) * weights[..., None]).sum(axis=1)

    def _without_answer(
        self, question: np.ndarray, context: int, start: int, last: int, random: np.random.Generator
    ) -> np.ndarray | None:
        answer = self.corpus.contexts.ids[start : last + 1].tobytes()
        same_article = tuple(self._article_windows[self.corpus.articles[context] :][:2])
        sources = [same_article, (0, len(self._firsts))][int(random.random() < OTHER_ARTICLES) :]
        asked = np.unique(question)
        for low, high in sources:
            windows = [
                words
                for window in self._by_article[random.integers(low, high, CANDIDATES)]
                if not (self._firsts[window] <= last and start < self._ends[window])
                and answer not in (words := self._words(window)).tobytes()
            ]
            if windows:
                return max(windows, key=lambda words: self._rarity[asked] @ (asked[:, None] == words).any(1))
        return None

    def _words(self, window: int) -> np.ndarray:
        return self.corpus.contexts.ids[self._firsts[window] : self._ends[window]]

    def _encoded(
        self, numbers: tf.data.Dataset, arrays: Callable[[int], Sequence[np.ndarray]]
    ) -> tf.data.Dataset:
        label = tf.TensorSpec([None, 2, None]) if self.teacher_weight else tf.TensorSpec([None, 2], tf.int32)

        # Not `from_generator`, which changes the settings of malloc for the whole process.
        @_as_written
        def fetch(number: tf.Tensor) -> tuple:
            kinds = tf.int32, tf.int32, label.dtype, tf.float32
            return tuple(numpy_function(lambda n: arrays(int(n)), [number], kinds))

        @_as_written
        def encode(*parts: tf.Tensor) -> tuple:
            shapes = [None, None], [None, None], label.shape, [None]
            question, context, labels, weights = (
                tf.ensure_shape(*x) for x in zip(parts, shapes, strict=True)
            )
            return (
                self.tokenizer.encode(tf.gather(words, question), tf.gather(words, context)),
                labels,
                weights,
            )

        words = tf.constant(self.corpus.words)
        # There is nothing to tune, and each epoch of `fit` would end by waiting out the tuner's sleep.
        options = tf.data.Options()
        options.autotune.enabled = False
        # Sorting a pool takes a moment, which the first buffer hides.
        return numbers.map(fetch).prefetch(16).map(encode).prefetch(2).with_options(options)

"""What BiDAF and MPCM share: their ends, their data, and one training step for `fit` and every strategy."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import keras
import numpy as np
import tensorflow as tf
from keras import ops

import layers
from data_pipeline.alignment import Summary, align
from data_pipeline.batches import Batches
from data_pipeline.corpus import Corpus, Rules, build_corpus
from data_pipeline.errors import InputError
from data_pipeline.examples import Example
from data_pipeline.loading import Source, read_examples
from data_pipeline.tokenizer import Tokenizer
from data_pipeline.vector_sources import load_vectors
from data_pipeline.vectors import WordVectors
from layers.base import Tensor, take
from models import heads, limits
from models.recipes import MODELS, recipe_settings
from models.settings import Architecture, Training, sort_settings
from models.tracing import traced_once

Inputs = Mapping[str, Tensor]


def corpus_for(a: Architecture, examples: Iterable[Example], summary: Summary) -> Corpus:
    """The aligned examples that a model of this architecture can learn from."""
    longest = min(a.window, a.chunk_size) if a.head == "chunks" else a.window
    rules = Rules(a.question_cut or limits.QUESTION_WORDS, longest, a.context_cut, a.discard_cut, a.no_answer)
    return build_corpus(examples, summary, rules)


@contextlib.contextmanager
def precision(policy: str) -> Iterator[None]:
    """Gives this Keras dtype policy to the models that are made in the block."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


class SpanModel(keras.Model):
    """A network from the tokenizer's output to start and end logits, `[batch, 2, context]`.

    A subclass names itself, makes its own layers in `make_layers`, and writes `call`. With `explain=True`,
    `call` returns a dict of the logits and of the tensors that led to them.

    Args:
        vectors: the word vectors. By default, those that the `word_vectors` setting names.
        recipe: "tuned" or "paper".
        settings: any field of `Architecture`, in place of the recipe's value.
    """

    model_name: ClassVar[str]

    def __init__(self, vectors: WordVectors | None = None, recipe: str = "tuned", **settings: Any) -> None:
        options = {key: settings.pop(key) for key in ("name", "dtype", "trainable") if key in settings}
        super().__init__(**{"name": self.model_name} | options)
        if misplaced := settings.keys() & {field.name for field in dataclasses.fields(Training)}:
            raise InputError(f"{', '.join(sorted(misplaced))}: give this to compile, dataset or fit instead")
        # A model outside the registry has no recipe of its own, and starts from the defaults.
        base = (
            recipe_settings(self.model_name, recipe) if self.model_name in MODELS or recipe != "tuned" else {}
        )
        self.architecture = a = sort_settings(base | settings)[0]
        self.given = frozenset(settings)  # the settings that the user chose, which `adapt` leaves alone
        vectors = vectors or load_vectors(a.word_vectors, size=a.vector_size or None)
        self.tokenizer = Tokenizer(vectors.pieces, vectors.lowercase)
        self.supports_jit = False  # every batch has a shape of its own, and XLA would compile each

        feature_width = 2 * a.hidden_size if a.word_features else 0
        pieces, vector_size = vectors.table.shape
        self.embedding = layers.TextEmbedding(
            pieces,
            vector_size,
            a.character_filters,
            feature_width,
            a.dropout,
            a.question_hint,
            name="embedding",
        )
        self.embedding.words.table.assign(vectors.table)
        self.encoder = self.stack(a.encoder_blocks, a.dropout, name="encoder")
        self.question_encoder = (
            self.encoder
            if a.shared_encoder
            else self.stack(a.encoder_blocks, a.dropout, name="question_encoder")
        )
        self.make_layers()
        self.modeling = self.stack(a.modeling_blocks, a.modeling_dropout, name="modeling")
        self.head, self.decoder = heads.make_head(a), heads.make_decoder(a)

        # A first call makes every weight.
        self.built = True
        words = tf.constant([["a", "b"]])
        self.decoder(self(self.tokenizer.encode(words, words)))

    def make_layers(self) -> None:
        """Makes the layers that stand between the encoder and the modelling blocks."""
        raise NotImplementedError

    def stack(self, blocks: Sequence[str], dropout: float, name: str) -> layers.RecurrentStack:
        a = self.architecture
        return layers.RecurrentStack(a.hidden_size, blocks, dropout, a.shared_dropout, a.residual, name=name)

    def embed(self, inputs: Inputs, training: bool | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The context's and the question's word vectors, and then their masks."""
        context, question = self.embedding(inputs, training=training)
        return context, question, inputs["context_words"] != 0, inputs["question_words"] != 0

    def encode_alone(self, context: Tensor, inputs: Inputs, training: bool | None) -> Tensor:
        """Encodes contexts with no state from the question. Where nothing else in them depends on their row,
        as match features and dropout do, equal contexts are encoded once."""
        mask = inputs["context_words"] != 0
        if training or self.architecture.word_features:
            return self.encoder(context, mask, training=training)[0]
        _, first, index = ops.unique(inputs["context_words"], False, True, True, axis=0)
        return take(self.encoder(take(context, first), take(mask, first))[0], index)

    @property
    def vectors(self) -> WordVectors:
        return WordVectors(
            self.tokenizer.pieces, self.embedding.words.table.numpy(), self.tokenizer.lowercase
        )

    def batches(self, corpus: Corpus, training: Training, same_rows: bool = False) -> Batches:
        a = self.architecture
        batches = Batches(
            corpus,
            self.tokenizer,
            batch_size=training.batch_size,
            window=a.window,
            overlap=a.overlap,
            negatives=training.negatives if a.no_answer else 0,
            seed=training.seed,
            same_rows=same_rows,
            crop=0 if training.patience else training.crop,  # a run that may stop early has no last epochs
            # Soft starts and ends need not pair up into chunks.
            teacher_weight=0 if a.head == "chunks" else training.teacher_weight,
            teacher_temperature=training.teacher_temperature,
        )
        epoch = batches.steps_per_epoch
        batches.crop_steps = training.steps(epoch) - training.whole_epochs * epoch
        return batches

    def dataset(
        self,
        source: Source,
        batch_size: int = Training.batch_size,
        negatives: float = Training.negatives,
        seed: int = Training.seed,
    ) -> tf.data.Dataset:
        """Batches for `fit` and `evaluate`, from any files or records that `models.train` reads."""
        training = Training(batch_size=batch_size, negatives=negatives, seed=seed, crop=0)
        summary = Summary()
        corpus = corpus_for(self.architecture, align(read_examples(source), summary), summary)
        if summary.mended or summary.left_out:
            print(summary, file=sys.stderr)
        replicas = self.distribute_strategy.num_replicas_in_sync
        dataset = self.batches(corpus, training, same_rows=True).epochs(replicas)
        dataset.answer_lengths = corpus.answer_lengths
        return dataset

    def adapt(self, answer_lengths: np.ndarray) -> None:
        """Suits the decoding to training answers of these lengths, in words."""
        self.architecture = self.architecture.fitted_to(answer_lengths, self.given)
        if isinstance(self.decoder, layers.RescoredSpan):
            self.decoder.adapt(answer_lengths)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """As in Keras. The model first adapts to the answers, if `x` is straight from `dataset`."""
        if hasattr(x, "answer_lengths"):
            self.adapt(x.answer_lengths)
            kwargs.setdefault("shuffle", False)  # it shuffles itself, and Keras would warn
        return super().fit(x, *args, **kwargs)

    def compile(self, optimizer: Any = "adam", loss: Any = None, **kwargs: Any) -> None:
        """As in Keras, with the head's own loss as the default."""
        super().compile(optimizer, loss or heads.make_loss(self.architecture), **kwargs)

    def make_train_function(self, force: bool = False) -> None:
        if force or self.train_function is None:
            if not self.optimizer.built:  # a trace that makes variables is made twice
                with self.distribute_strategy.scope():
                    self.optimizer.build(self.trainable_weights)
            super().make_train_function(force)
            self.train_function: Callable = traced_once(self, self.train_step, self.train_function)

    def make_test_function(self, force: bool = False) -> None:
        if force or self.test_function is None:
            super().make_test_function(force)
            self.test_function: Callable = traced_once(self, self.test_step, self.test_function)

    def train_step(self, data: Any) -> dict[str, Tensor]:
        """One update, which is the same however the batch is divided between replicas."""
        with tf.GradientTape() as tape:
            loss, logs = self._loss_and_logs(data, training=True)
            loss = self.optimizer.scale_loss(loss)
        gradients = tape.gradient(loss, self.trainable_weights)
        replica = tf.distribute.get_replica_context()
        if replica.num_replicas_in_sync > 1:
            # The optimizer clips on each replica and sums afterwards. So one replica hands it the whole
            # gradient, and the others hand it zeros.
            is_first = tf.cast(replica.replica_id_in_sync_group == 0, tf.float32)
            whole = replica.all_reduce("sum", [tf.convert_to_tensor(gradient) for gradient in gradients])
            gradients = [gradient * is_first for gradient in whole]
        self.optimizer.apply(gradients, self.trainable_weights)
        return logs

    def test_step(self, data: Any) -> dict[str, Tensor]:
        return self._loss_and_logs(data, training=False)[1]

    def _loss_and_logs(self, data: Any, training: bool) -> tuple[Tensor, dict[str, Tensor]]:
        """This replica's share of the mean loss over the rows that have a weight, wherever they are."""
        inputs, spans, weights = keras.utils.unpack_x_y_sample_weight(data)
        weights = tf.ones(tf.shape(spans)[:1]) if weights is None else tf.cast(weights, tf.float32)
        replica = tf.distribute.get_replica_context()
        replicas, rows = replica.num_replicas_in_sync, tf.cast(tf.size(weights), tf.float32)
        counted = tf.maximum(replica.all_reduce("sum", tf.math.count_nonzero(weights, dtype=tf.float32)), 1.0)
        logits = self(inputs, training=training)
        # Keras divides by this replica's rows and by the number of replicas, which is undone here.
        loss = self.compute_loss(inputs, spans, logits, weights * rows * replicas / counted, training)
        self._loss_tracker.update_state(loss * replicas, sample_weight=counted)
        return loss, self.compute_metrics(inputs, spans, logits, weights)

    def get_config(self) -> dict[str, Any]:
        vocabulary = {
            "pieces": "\n".join(self.tokenizer.pieces),
            "lowercase": self.tokenizer.lowercase,
            "size": self.embedding.words.width,
        }
        settings = dataclasses.asdict(self.architecture)
        return {"name": self.name, "trainable": self.trainable, "vocabulary": vocabulary, **settings}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = dict(config)
        vocabulary = config.pop("vocabulary")
        pieces = tuple(vocabulary["pieces"].split("\n"))
        table = np.zeros((len(pieces), vocabulary["size"]), np.float32)  # its values come with the weights
        model = cls(WordVectors(pieces, table, vocabulary["lowercase"]), **config)
        model.given = frozenset()
        return model

"""A training run from its files to its reader: epochs, evaluation, checkpoints and stopping."""

import contextlib
import json
import math
import signal
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from data_pipeline.alignment import Summary, align
from data_pipeline.corpus import Corpus
from data_pipeline.errors import InputError
from data_pipeline.examples import Example
from data_pipeline.holdout import article_of, held_out_articles
from data_pipeline.loading import read_examples
from data_pipeline.vector_sources import load_vectors
from data_pipeline.vectors import WordVectors
from models import calibration, distribution, evaluation, monitoring, run_folder, storage
from models.job import Job
from models.run_folder import History
from models.span_model import corpus_for
from models.trainer import Trainer

LOG_STEPS = 50


def train(
    job: Job,
    train_file: str,
    folder: Path,
    dev_file: str | None = None,
    strategy_name: str = "auto",
    checkpoint_seconds: float = 180,
) -> History:
    """Trains until `folder` is the finished reader, from the checkpoint there if it has one."""
    strategy = distribution.make_strategy(strategy_name)
    chief, record = distribution.is_chief(strategy), job.record(train_file)
    with _plain_errors(), run_folder.claim(folder, record) if chief else contextlib.nullcontext():
        distribution.check_same(strategy, "settings or data", json.dumps(record).encode())
        sets = {"dev": list(read_examples(dev_file))} if dev_file else {}
        corpus, sets["held_out"] = _prepare(job, train_file)
        # A run stores its vectors at once, so it resumes with them whatever becomes of their source.
        resuming = chief and (folder / run_folder.CHECKPOINT).exists()
        vectors = _vectors(job, corpus, folder if resuming else job.init_from)
        if chief and not resuming:
            storage.save_vectors(vectors, folder)
        distribution.check_same(strategy, "word vectors", vectors.table.tobytes())
        trainer = Trainer(job.fitted_to(corpus.answer_lengths), corpus, vectors, strategy)
        run = _Run(
            trainer, folder, {name: each for name, each in sets.items() if each}, job.training.patience
        )
        run.finish(checkpoint_seconds)
        if chief and job.training.calibrate and not job.given & {"score_exponent", "score_people"}:
            calibration.calibrate(folder, sets["held_out"])
        return run.history


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
        raise InputError("a worker was lost: run the same commands again to resume") from error
    except tf.errors.ResourceExhaustedError as error:
        raise InputError("out of memory: try a smaller --batch_size, in a new --output_dir") from error


def _say(message: object) -> None:
    tqdm.write(str(message), sys.stderr)


def _prepare(job: Job, train_file: str) -> tuple[Corpus, list[Example]]:
    """Streams the file twice: to pick the held-out articles, and then to split the rest into words."""
    held = held_out_articles(read_examples(train_file), job.training.holdout)
    summary, held_out = Summary(), list[Example]()

    def to_train_on() -> Iterator[Example]:
        for example in read_examples(train_file):
            if article_of(example) in held:
                held_out.extend(example for _ in align([example], summary))  # with all of its answers
            else:
                yield example

    corpus = corpus_for(job.architecture, align(to_train_on(), summary), summary)
    _say(summary)
    _say(f"Training on {len(corpus):,} examples, with {len(held_out):,} held out to choose the best epoch")
    return corpus, held_out


def _vectors(job: Job, corpus: Corpus, stored_in: Path | None) -> WordVectors:
    if stored_in:
        return WordVectors.load(stored_in / storage.VECTORS)
    words = [word.decode() for word in corpus.words[1:]]
    return load_vectors(job.architecture.word_vectors, words=words, size=job.architecture.vector_size or None)


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Collects Ctrl-C and SIGTERM, so that the run can save before it stops."""
    caught: list[int] = []
    numbers = signal.SIGINT, signal.SIGTERM
    before = [signal.signal(number, lambda number, _: caught.append(number)) for number in numbers]
    try:
        yield caught
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


class _Run:
    """The loop. Every worker runs it in step, and only the chief evaluates, reads and writes."""

    def __init__(self, trainer: Trainer, folder: Path, sets: dict[str, list[Example]], patience: int) -> None:
        self.trainer, self.folder, self.sets, self.patience = trainer, folder, sets, patience
        self.chief = distribution.is_chief(trainer.strategy)
        self.logs = monitoring.Logs(folder)
        self.history: History = []
        self.epoch_loss = np.zeros(2)  # the sum of this epoch's losses, and their count
        state = self._state()
        if self.chief:
            state, self.history = run_folder.load_checkpoint(folder, state)  # type: ignore[assignment]
        state = dict(zip(state, distribution.from_chief(trainer.strategy, list(state.values())), strict=True))
        trainer.restore(state)
        self.epoch_loss = state["epoch_loss"].copy()

    def finish(self, checkpoint_seconds: float) -> None:
        trainer = self.trainer
        if (replicas := trainer.strategy.num_replicas_in_sync) > 1:
            _say(f"Training on {replicas} devices")
        if trainer.step:
            _say(f"Resuming {self.folder} at step {trainer.step:,} of {trainer.steps:,}")
        options = {
            "unit": " examples",
            "unit_scale": trainer.batches.batch_size,
            "smoothing": 0.02,
            "disable": not self.chief,
        }
        bar = evaluation.progress(total=trainer.steps, initial=trainer.step, desc="Training", **options)
        done = self._out_of_patience()
        with bar:
            while not done and (trainer.step < trainer.steps or self.epoch_loss[1]):
                # A run that was stopped between an epoch and its evaluation has only the latter left to do.
                if not (self.epoch_loss[1] and self._ends_epoch()):
                    self._train_epoch(bar, checkpoint_seconds)
                self._end_epoch()
                self._save()
                done = self._out_of_patience()
        if done:
            _say(f"Stopped early: the held-out F1 has not risen for {self.patience} epochs")
        if self.chief:
            monitoring.write_history(self.folder, self.history)
            _say(f"The reader is in {self.folder}, with the weights of epoch {self._best()['epoch']:.3g}")

    def _ends_epoch(self) -> bool:
        return (
            self.trainer.step % self.trainer.batches.steps_per_epoch == 0
            or self.trainer.step == self.trainer.steps
        )

    def _train_epoch(self, bar: tqdm, checkpoint_seconds: float) -> None:
        """Steps to the end of the epoch, and saves there. Until then a signal waits for a checkpoint."""
        trainer, saved_at, stop = self.trainer, time.monotonic(), False
        recent: deque[float] = deque(maxlen=LOG_STEPS)
        with _caught_signals() as signals:
            while not stop:
                loss, interrupted = trainer.advance(bool(signals))
                if not math.isfinite(loss):
                    raise self._diverged()
                self.epoch_loss += (loss, 1)
                recent.append(loss)
                bar.set_postfix(loss=f"{np.mean(recent):.3f}", refresh=False)
                bar.update()
                if self.chief and trainer.step % LOG_STEPS == 0:
                    rate = float(trainer.model.optimizer.learning_rate)
                    self.logs.write(
                        trainer.step, {"step_loss": float(np.mean(recent)), "learning_rate": rate}
                    )
                stop = interrupted or self._ends_epoch()
                if stop or time.monotonic() - saved_at >= checkpoint_seconds:
                    self._save()
                    saved_at = time.monotonic()
        if interrupted or signals:
            _say(f"Stopped and saved at step {trainer.step:,}: run the same command again to resume")
            raise SystemExit(128 + (signals[0] if signals else signal.SIGTERM))

    def _end_epoch(self) -> None:
        step, (total, count) = self.trainer.step, self.epoch_loss
        self.epoch_loss = np.zeros(2)
        if not self.chief:
            return
        reader, scores = self.trainer.reader(), {"loss": total / count}
        for name, examples in self.sets.items():
            result = evaluation.score(evaluation.predict(reader, examples), examples)
            scores |= {f"{name}_{metric}": result[metric] for metric in ("exact_match", "f1")}
        self.history.append({"epoch": step / self.trainer.batches.steps_per_epoch, "step": step} | scores)
        _say(
            f"Epoch {self.history[-1]['epoch']:.3g}: " + ", ".join(f"{k} {v:.2f}" for k, v in scores.items())
        )
        self.logs.write(step, scores)
        if self._best() is self.history[-1]:
            save = storage.save_weights if (self.folder / storage.SETTINGS).exists() else storage.save_model
            save(reader.model, self.folder)

    def _best(self) -> dict[str, float]:
        """The epoch with the best held-out F1. Of equals, and with nothing held out, the last."""
        return max(reversed(self.history), key=lambda entry: entry.get("held_out_f1", 0))

    def _out_of_patience(self) -> bool:
        f1 = [entry["held_out_f1"] for entry in self.history if "held_out_f1" in entry]
        out = bool(self.patience and f1) and len(f1) - 1 - int(np.argmax(f1)) >= self.patience
        return bool(distribution.from_chief(self.trainer.strategy, [np.array(out)])[0])

    def _state(self) -> dict[str, np.ndarray]:
        state = self.trainer.state() | {"epoch_loss": self.epoch_loss}
        if not all(np.isfinite(each).all() for each in state.values()):
            raise self._diverged()
        return state

    def _save(self) -> None:
        if self.chief:
            run_folder.save_checkpoint(self.folder, self._state(), self.history)

    def _diverged(self) -> InputError:
        return InputError(
            f"the loss or the weights are not finite at step {self.trainer.step:,}, which was not saved: "
            "try a lower --learning_rate"
        )

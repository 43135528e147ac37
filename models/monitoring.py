"""What a run shows of itself: TensorBoard logs and a plot of its learning curves."""

from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

from data_pipeline.errors import InputError
from models import storage
from models.run_folder import HISTORY, History


class Logs:
    """Scalars for `tensorboard --logdir FOLDER/logs`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.writer = folder / "logs", None

    def write(self, step: int, scalars: Mapping[str, float]) -> None:
        try:
            writer = self.writer = self.writer or tf.summary.create_file_writer(str(self.folder))
            with writer.as_default(step):
                for name, value in scalars.items():
                    tf.summary.scalar(name, value)
            writer.flush()
        except tf.errors.OpError as error:
            raise InputError(f"cannot write in {self.folder}: {error.message}") from error


def write_history(folder: Path, history: History) -> None:
    """Writes the history as JSON, and as `curves.png`."""
    from matplotlib.figure import Figure

    storage.write_json(folder / HISTORY, history)
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    epochs = [entry["epoch"] for entry in history]
    losses.plot(epochs, [entry["loss"] for entry in history], "o-")
    losses.set(xlabel="epoch", title="Training loss")
    names = [name for name in history[-1] if name.endswith(("f1", "exact_match"))]
    for name in names:
        scores.plot(
            epochs, [entry.get(name) for entry in history], "o-" if name.endswith("f1") else "o--", label=name
        )
    scores.set(xlabel="epoch", title="Exact match and F1", visible=bool(names))
    if names:
        scores.legend()
    with storage.atomically(folder / "curves.png") as partial:
        figure.savefig(partial, format="png")

"""What a training run is asked to do. Everything here is checked before TensorFlow is loaded."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from data_pipeline.errors import InputError
from data_pipeline.files import sha256
from data_pipeline.loading import source_files
from models import storage
from models.recipes import FINE_TUNING, recipe_settings
from models.settings import Architecture, Training, changed, sort_settings


@dataclasses.dataclass(frozen=True)
class Job:
    model: str
    architecture: Architecture
    training: Training
    init_from: Path | None = None
    given: frozenset[str] = frozenset()  # the settings that the user chose

    def fitted_to(self, answer_lengths: np.ndarray) -> Job:
        return dataclasses.replace(self, architecture=self.architecture.fitted_to(answer_lengths, self.given))

    def record(self, train_file: str) -> dict[str, Any]:
        """All that decides the run's weights, with the files as checksums."""
        return {
            "model": self.model,
            **dataclasses.asdict(self.architecture),
            **dataclasses.asdict(self.training),
            "init_from_sha256": self.init_from and sha256(self.init_from / storage.WEIGHTS),
            "train_file_sha256": [sha256(path) for path in source_files(train_file)],
        }


def make_job(
    model: str | None, recipe: str | None, init_from: str | None, settings: Mapping[str, Any]
) -> Job:
    """Lays the user's `settings` over a recipe, or over the settings of the reader to fine-tune."""
    folder = None
    if init_from is None:
        model = model or "bidaf"
        base = recipe_settings(model, recipe or "tuned")
    else:
        folder = storage.find(init_from)
        stored_model, architecture = storage.read_settings(folder)
        if model not in (None, stored_model):
            raise InputError(f"--model is {model}, but the reader in --init_from is {stored_model}")
        model, base = stored_model, FINE_TUNING | changed(architecture, settings)
        if fixed := [
            name for name in ("word_vectors", "vector_size") if base[name] != getattr(architecture, name)
        ]:
            raise InputError(f"--{fixed[0]} cannot change with --init_from: the reader keeps its own vectors")
        if recipe not in (None, "tuned"):
            raise InputError(
                f"--recipe={recipe} cannot be used with --init_from: the reader keeps its own architecture"
            )
    return Job(model, *sort_settings(base | dict(settings)), folder, frozenset(settings))

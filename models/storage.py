"""A reader folder: settings as JSON, and arrays as safetensors. Nothing in it is ever run."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from data_pipeline.errors import InputError
from data_pipeline.vectors import WordVectors
from models.recipes import MODELS, model_class
from models.settings import Architecture, changed

if TYPE_CHECKING:
    from models.span_model import SpanModel

FORMAT_VERSION = 1
SETTINGS, VECTORS, WEIGHTS = "reader.json", "vectors.safetensors", "weights.safetensors"
PARTIAL = ".partial"
BUNDLED = Path(__file__).parent / "pretrained"


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Gives a path to write, and then moves it to `path`, which is therefore either whole or as it was."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_json(path: Path, value: Any) -> None:
    with atomically(path) as partial:
        partial.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with atomically(path) as partial:
        partial.write_bytes(
            safetensors.numpy.save({name: np.array(each, order="C") for name, each in arrays.items()})
        )


@contextlib.contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Reports whatever goes wrong in the block as a fault of this file."""
    try:
        yield path
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be used: {error}") from error


def read_versioned(path: Path) -> dict[str, Any]:
    stored = json.loads(path.read_text(encoding="utf-8-sig"))
    if stored["format_version"] != FORMAT_VERSION:
        raise ValueError(f"its format is {stored['format_version']}, and this spanzoo reads {FORMAT_VERSION}")
    return stored


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading(path):
        return safetensors.numpy.load(path.read_bytes())


def find(reader: str | os.PathLike) -> Path:
    """The folder of a bundled reader, or of one that training wrote. A bundled name comes first."""
    folder = BUNDLED / reader if reader in MODELS else Path(reader).expanduser()
    if not folder.is_dir():
        raise InputError(
            f"no reader {os.fspath(reader)!r}: give {', '.join(MODELS)} or a folder that training wrote"
        )
    if not (folder / SETTINGS).is_file():
        raise InputError(f"{folder} is not a reader: it has no {SETTINGS}")
    return folder


def read_settings(folder: Path) -> tuple[str, Architecture]:
    """The name of a stored reader's model, and its architecture."""
    with reading(folder / SETTINGS) as path:
        stored = read_versioned(path)
        return stored["model"], Architecture(**stored["architecture"])


def write_settings(folder: Path, model: str, architecture: Architecture) -> None:
    settings = {"model": model, "architecture": dataclasses.asdict(architecture)}
    write_json(folder / SETTINGS, {"format_version": FORMAT_VERSION} | settings)


def learnt_weights(model: SpanModel) -> dict[str, Any]:
    """The model's variables by name, but for the frozen vectors."""
    table = model.embedding.words.table
    weights = {
        weight.path.removeprefix(f"{model.name}/"): weight for weight in model.weights if weight is not table
    }
    assert len(weights) == len(model.weights) - 1, "each layer needs a name of its own"
    return weights


def load_weights(model: SpanModel, folder: Path) -> None:
    arrays, weights = read_arrays(folder / WEIGHTS), learnt_weights(model)
    # Another decoder may read the same network, so only one side may have a length prior.
    for name in arrays.keys() ^ weights.keys():
        if name.startswith("decoder/"):
            (arrays if name in arrays else weights).pop(name)
    shapes = ({name: tuple(each.shape) for name, each in side.items()}.items() for side in (arrays, weights))
    if different := next(shapes) ^ next(shapes):
        raise InputError(f"the weights in {folder} do not fit the settings, at {min(different)[0]}")
    for name, weight in weights.items():
        weight.assign(arrays[name])


def load_model(folder: Path, **changes: Any) -> SpanModel:
    """The stored model, with `changes` to settings that do not alter its weights."""
    name, architecture = read_settings(folder)
    if changes.get("decoder") == "rescored" != architecture.decoder:
        raise InputError(f"{folder} has no prior on lengths: train or fine-tune with --decoder=rescored")
    model = model_class(name)(WordVectors.load(folder / VECTORS), **changed(architecture, changes))
    model.given = frozenset(changes)
    load_weights(model, folder)
    return model


def save_weights(model: SpanModel, folder: Path) -> None:
    write_arrays(folder / WEIGHTS, {name: weight.numpy() for name, weight in learnt_weights(model).items()})


def save_vectors(vectors: WordVectors, folder: Path) -> None:
    with atomically(folder / VECTORS) as partial:
        vectors.save(partial)


def save_model(model: SpanModel, folder: Path) -> None:
    """Writes the settings last, so that a new folder is a reader only once it is whole."""
    save_vectors(model.vectors, folder)
    save_weights(model, folder)
    write_settings(folder, model.model_name, model.architecture)

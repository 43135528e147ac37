"""The folder of a training run: a reader, and beside it all that is needed to resume."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from data_pipeline.errors import InputError
from models import storage

RECORD, CHECKPOINT, HISTORY, LOCK = "run.json", "checkpoint.safetensors", "history.json", ".lock"

History = list[dict[str, float]]


@contextlib.contextmanager
def claim(folder: Path, record: dict[str, Any]) -> Iterator[None]:
    """Holds the folder for one run, which must be new to it or be the run that is already there."""
    if folder.exists() and not _is_ours(folder):
        raise InputError(f"{folder} holds something other than a training run: choose another --output_dir")
    lock = filelock.FileLock(folder / LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another run is using {folder}") from None
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error
    try:
        _check_same_run(folder, json.loads(json.dumps(record)))
        storage.write_json(folder / RECORD, {"format_version": storage.FORMAT_VERSION, "settings": record})
        yield
    finally:
        lock.release()


def _is_ours(folder: Path) -> bool:
    """Whether the folder is empty, or a run has written its record there."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        if not {path.name for path in folder.iterdir()} - {LOCK, RECORD + storage.PARTIAL}:
            return True
        return "train_file_sha256" in json.loads((folder / RECORD).read_bytes())["settings"]
    return False


def _check_same_run(folder: Path, record: dict[str, Any]) -> None:
    if not (folder / RECORD).exists():
        return
    with storage.reading(folder / RECORD) as path:
        before = storage.read_versioned(path)["settings"]
    if not (folder / CHECKPOINT).exists():
        if (folder / storage.SETTINGS).exists():
            raise InputError(
                f"{folder} has no {CHECKPOINT} to resume from: use it as --init_from for a new run"
            )
        return  # nothing was learnt, so nothing can be lost
    longer = {name for name in ("epochs", "max_steps", "patience") if record[name] > before[name] > 0}
    changes = [
        f"--{name.removesuffix('_sha256')} had other contents"
        if name.endswith("_sha256")
        else f"--{name} was {before[name]} and is {value}"
        for name, value in record.items()
        if before.get(name, value) != value and name not in longer
    ]
    if changes:
        raise InputError(f"{folder} holds another run: {'; '.join(changes)}. Choose another --output_dir")


def save_checkpoint(folder: Path, state: Mapping[str, np.ndarray], history: History) -> None:
    """One file, replaced in one step, so that a run can be killed at any moment."""
    encoded = np.frombuffer(json.dumps(history).encode(), np.uint8)
    storage.write_arrays(folder / CHECKPOINT, {**state, "history": encoded})


def load_checkpoint(folder: Path, like: Mapping[str, np.ndarray]) -> tuple[Mapping[str, np.ndarray], History]:
    """The saved state and history; or `like` and no history, if nothing was saved yet."""
    if not (folder / CHECKPOINT).exists():
        return like, []
    arrays = storage.read_arrays(folder / CHECKPOINT)
    with storage.reading(folder / CHECKPOINT):
        return {name: arrays[name].reshape(each.shape) for name, each in like.items()}, json.loads(
            arrays["history"].tobytes()
        )

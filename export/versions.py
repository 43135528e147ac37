"""Numbered version folders that appear all at once, since a server loads one as soon as it sees it."""

import errno
import tempfile
from collections.abc import Callable
from pathlib import Path

from data_pipeline.errors import InputError


def check_folder(folder: Path) -> None:
    """Refuses a folder that has no version yet and holds something else."""
    if folder.is_file() or (
        folder.is_dir()
        and not any(folder.glob("[0-9]*/saved_model.pb"))
        and any(not path.name.startswith(".") for path in folder.iterdir())
    ):
        raise InputError(
            f"{folder} holds something other than exported versions: choose another --output_dir"
        )


def add_version(folder: Path, write: Callable[[Path], None]) -> Path:
    """Calls `write` on a folder that a server ignores, and then gives that folder the next number."""
    check_folder(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
            draft = Path(temporary, "version")
            write(draft)
            while True:
                numbers = [int(path.name) for path in folder.iterdir() if path.name.isdecimal()]
                try:
                    return draft.rename(folder / str(max(numbers, default=0) + 1))
                except OSError as error:
                    if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # another export took the number
                        raise
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error

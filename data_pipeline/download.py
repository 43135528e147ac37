"""The official SQuAD 1.1 files, downloaded once into a cache."""

import os
import tempfile
from pathlib import Path
from typing import Literal

import requests
from tqdm import tqdm

from data_pipeline.errors import InputError
from data_pipeline.files import sha256

SQUAD_URL = "https://rajpurkar.github.io/SQuAD-explorer/dataset/"
SQUAD_BYTES = {"train": 30_288_272, "dev": 4_854_279}
SQUAD_SHA256 = {
    "train": "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
    "dev": "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
}
TIMEOUT_SECONDS = 30.0


def cache_folder() -> Path:
    """$SPANZOO_CACHE, else $XDG_CACHE_HOME/spanzoo, else ~/.cache/spanzoo. It may not exist yet."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "spanzoo")
    return Path(os.environ.get("SPANZOO_CACHE") or default).expanduser()


def squad_file(split: Literal["train", "dev"]) -> Path:
    """The cached file, downloaded first if it is absent or damaged. $SPANZOO_SQUAD_URL names a mirror."""
    path = cache_folder() / f"{split}-v1.1.json"
    url = f"{(os.environ.get('SPANZOO_SQUAD_URL') or SQUAD_URL).rstrip('/')}/{path.name}"
    advice = "or give local files with --train_file and --dev_file"
    try:
        if path.is_file() and sha256(path) == SQUAD_SHA256[split]:
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        # Each process downloads to a place of its own, and only a checked file gets the final name.
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            download = Path(scratch, path.name)
            _download(url, download, SQUAD_BYTES[split])
            if sha256(download) != SQUAD_SHA256[split]:
                raise InputError(f"{url} is not the official file (its sha256 differs); try again, {advice}")
            return download.replace(path)
    except requests.RequestException as error:
        raise InputError(f"cannot download {url} ({_reason(error)}); try again, {advice}") from error
    except OSError as error:
        raise InputError(f"cannot use {path} ({error.strerror}); set SPANZOO_CACHE, {advice}") from error


def _download(url: str, path: Path, size: int) -> None:
    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        # The size is not taken from Content-Length, which counts compressed bytes.
        with path.open("wb") as file, tqdm(desc=path.name, total=size, unit="B", unit_scale=True) as progress:
            for chunk in response.iter_content(1 << 16):
                progress.update(file.write(chunk))


def _reason(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"HTTP {error.response.status_code}"
    if isinstance(error, requests.exceptions.SSLError):
        return "the secure connection failed"
    if isinstance(error, ValueError):
        return "SPANZOO_SQUAD_URL is not a web address"
    return "no network, or the server stopped answering"

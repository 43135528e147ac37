"""Word vectors from a Hugging Face model, from GloVe by name, or from a GloVe or word2vec text file."""

import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import IO

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from safetensors import SafetensorError, safe_open

from data_pipeline.errors import InputError
from data_pipeline.vectors import CONTINUATION, PADDING, UNKNOWN, WordVectors, fold, is_piece

DEFAULT_SOURCE = "sentence-transformers/all-MiniLM-L6-v2"
GLOVE_REPOSITORY = "stanfordnlp/glove"
GLOVE_ARCHIVES = {
    **{f"glove.6B.{size}d": "glove.6B.zip" for size in (50, 100, 200, 300)},
    "glove.840B.300d": "glove.840B.300d.zip",
}
GLOVE_SCALE = 0.5  # about the root mean square of its numbers
_FILE_SUFFIXES = {".txt", ".vec", ".gz", ".zip", ".bin", ".tsv", ".csv"}
_MODEL_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_SPECIAL_PIECE = re.compile(rf"\[.+\]|<.+>|{CONTINUATION}")


def load_vectors(
    source: str = DEFAULT_SOURCE,
    *,
    words: Collection[str] = (),
    size: int | None = None,
    frequent: int = 100_000,
) -> WordVectors:
    """Reads word vectors, rounded as `WordVectors.save` stores them.

    Args:
        source: a Hugging Face model's name or folder, a key of `GLOVE_ARCHIVES`, or a text file.
        words: the training words, as written. A text file keeps them wherever it lists them.
        size: the most dimensions to keep. A wider table is reduced by PCA.
        frequent: how many of a text file's first words to keep as well.
    """
    if size is not None and size < 1:
        raise InputError(f"the size of the word vectors must be at least 1, not {size}")
    try:
        vectors = _read_source(source, words, frequent)
    except InputError as error:
        raise InputError(f"--word_vectors={source}: {error}") from error
    if size is not None and size < vectors.table.shape[1]:
        vectors = replace(vectors, table=_principal_components(vectors.table, size))
    return replace(vectors, table=_loud_enough(vectors.table)).rounded()


def _read_source(source: str, words: Collection[str], frequent: int) -> WordVectors:
    path = Path(source).expanduser()
    if path.is_file():
        return _read_text(path, None, words, frequent)
    if source in GLOVE_ARCHIVES:
        archive = _hub_file(GLOVE_REPOSITORY, GLOVE_ARCHIVES[source])
        return _read_text(archive, f"{source}.txt", words, frequent)
    if source and path.is_dir():
        return _read_model(str(path))
    in_local_folder = "/" in source and path.parent.is_dir()
    if in_local_folder or path.suffix.lower() in _FILE_SUFFIXES or not _MODEL_NAME.fullmatch(source):
        raise InputError("no such file or folder")
    if source.lower().startswith("glove") and "/" not in source:
        raise InputError(f"no such file; GloVe's names are {', '.join(GLOVE_ARCHIVES)}")
    return _read_model(source)


def _principal_components(table: np.ndarray, size: int) -> np.ndarray:
    """The rows on their `size` axes of greatest variance. Rows of zeros take no part, and stay zeros."""
    used = table.any(axis=1)
    centred = table[used] - table[used].mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :size]
    # An eigenvector's sign is arbitrary: make its largest entry positive.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(size)])
    reduced = np.zeros((len(table), size), np.float32)
    reduced[used] = centred @ axes
    return reduced


def _loud_enough(table: np.ndarray) -> np.ndarray:
    """The table at GloVe's scale, if it is under half of that. MiniLM's numbers are a sixth of GloVe's,
    and a model that does not normalise its words barely learns from them."""
    used = table[table.any(axis=1)]
    scale = np.sqrt(np.mean(np.square(used, dtype=np.float64))) if used.size else GLOVE_SCALE
    return (table * (GLOVE_SCALE / scale)).astype(np.float32) if scale < GLOVE_SCALE / 2 else table


def _hub_file(repository: str, name: str) -> Path:
    """A file from the Hugging Face cache, downloaded only if it is not there."""
    with suppress(ValueError):
        if isinstance(cached := try_to_load_from_cache(repository, name), str):
            return Path(cached)
    try:
        # Without force_download, an unreachable hub is tried again and again, with a warning each time.
        return Path(hf_hub_download(repository, name, force_download=True))
    except Exception as error:  # The hub's HTTP library, and so its exceptions, differ between versions.
        cause = error.__cause__ if isinstance(error, ValueError) and error.__cause__ else error
        if isinstance(cause, RepositoryNotFoundError):
            raise InputError(f"no such file, and huggingface.co has no public {repository}") from error
        if isinstance(cause, HfHubHTTPError) and cause.response.status_code in (401, 403, 404):
            raise _missing(f"public {name} on huggingface.co") from error
        reason = str(cause).strip().partition("\n")[0]
        raise InputError(
            f"cannot download {name} from huggingface.co ({reason}); "
            "check the network, or give a local model folder or vectors file"
        ) from error


def _missing(name: str) -> InputError:
    return InputError(f"it has no {name}; use a WordPiece model such as {DEFAULT_SOURCE}")


def _model_file(model: str, name: str) -> Path:
    if not Path(model).is_dir():
        return _hub_file(model, name)
    if not Path(model, name).is_file():
        raise _missing(name)
    return Path(model, name)


def _read_model(model: str) -> WordVectors:
    """The centred word-piece table of a BERT-like model, without its special pieces."""
    vocabulary_file, settings_file, weights_file = (
        _model_file(model, name) for name in ("vocab.txt", "tokenizer_config.json", "model.safetensors")
    )
    try:
        vocabulary = vocabulary_file.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
        settings = json.loads(settings_file.read_bytes())
        with safe_open(weights_file, framework="numpy") as weights:
            names = weights.keys()
            name = next((name for name in names if name.endswith("word_embeddings.weight")), None)
            embeddings = weights.get_tensor(name).astype(np.float32) if name else None
    except (OSError, SafetensorError, TypeError, ValueError) as error:
        raise InputError(f"cannot read the model ({error})") from error
    if UNKNOWN not in vocabulary or not any(piece.startswith(CONTINUATION) for piece in vocabulary):
        raise _missing("WordPiece vocabulary")
    if embeddings is None or len(embeddings) < len(vocabulary):
        raise _missing("word embedding for each line of vocab.txt")

    rows = {UNKNOWN: vocabulary.index(UNKNOWN)}
    for row, piece in enumerate(vocabulary):
        if is_piece(piece) and not _SPECIAL_PIECE.fullmatch(piece):
            rows.setdefault(piece, row)
    table = embeddings[list(rows.values())]
    table -= table.mean(axis=0, dtype=np.float64)
    # BERT's tokenizer lowers the case unless it is told not to.
    lowercase = bool(settings.get("do_lower_case", True))
    return WordVectors((PADDING, *rows), np.pad(table, ((1, 0), (0, 0))), lowercase)


def _read_text(path: Path, member: str | None, words: Collection[str], frequent: int) -> WordVectors:
    """The `frequent` first words of a text file that the tokenizer can produce, and the training words."""
    lowercase = not any(word != word.lower() and _is_one_word(word) for _, word, _ in _rows(path, member))
    spell = fold if lowercase else str
    wanted = {spell(word) for word in words} - {PADDING, UNKNOWN}
    kept: dict[str, np.ndarray] = {}
    for line_number, word, numbers in _rows(path, member):
        piece = spell(word)
        needed = piece in wanted or (len(kept) < frequent and _is_one_word(piece))
        if needed and piece not in kept and is_piece(piece) and not piece.startswith(CONTINUATION):
            kept[piece] = _vector(numbers, line_number)
    if not kept:
        raise InputError("it holds no word vectors")
    table = np.pad(np.stack(list(kept.values())), ((2, 0), (0, 0)))
    return WordVectors((PADDING, UNKNOWN, *kept), table, lowercase)


def _is_one_word(text: str) -> bool:
    return len(text) == 1 or text.isalnum()


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _vector(numbers: str, line_number: int) -> np.ndarray:
    with suppress(ValueError), np.errstate(over="ignore"):
        vector = np.array(numbers.split(" "), np.float32)
        if np.isfinite(vector).all():
            return vector
    raise InputError(f"line {line_number} has a value that is not a finite number")


def _rows(path: Path, member: str | None) -> Iterator[tuple[int, str, str]]:
    """The line number, the word and the unparsed numbers of each row, all of one width."""
    size = None
    for line_number, line in _lines(path, member):
        if size is None and (header := re.fullmatch(r"\d+ +(\d+)", line)):
            size = int(header[1])
            continue
        word, _, numbers = line.partition(" ")
        # Most rows are checked by counting spaces, which is far quicker than splitting them.
        if numbers.count(" ") + 1 != size or not numbers:
            fields = re.split(" +", line)
            found = len(list(takewhile(_is_number, reversed(fields[1:]))))
            size = size or found
            if not found:
                raise InputError(f"line {line_number} is not a word followed by numbers")
            is_phrase = size < found < len(fields) - 1  # such as "Windows Server 2003"
            if found != size and not is_phrase:
                raise InputError(f"line {line_number} has {found} numbers, where {size} are expected")
            word, numbers = " ".join(fields[:-size]), " ".join(fields[-size:])
        yield line_number, word, numbers


def _lines(path: Path, member: str | None) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not blank."""
    try:
        with io.TextIOWrapper(_open(path, member), encoding="utf-8-sig") as file:
            for line_number, line in enumerate(file, start=1):
                if stripped := line.replace("\t", " ").strip(" \n"):
                    yield line_number, stripped
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8 text (binary word2vec files must be saved as text)") from error
    except (OSError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {path.name} ({error})") from error


def _open(path: Path, member: str | None) -> IO[bytes] | gzip.GzipFile:
    if path.suffix.lower() == ".gz":
        return gzip.open(path)
    if path.suffix.lower() != ".zip":
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:  # An open member outlives its archive.
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
        if member is None and len(names) != 1:
            raise InputError(f"the zip holds {len(names)} files ({', '.join(names)}); unpack it and name one")
        return archive.open(member or names[0])

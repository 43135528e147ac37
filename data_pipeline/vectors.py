"""A table of frozen word vectors, and the file that stores it."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from data_pipeline.errors import InputError

PADDING, UNKNOWN = "[PAD]", "[UNK]"
CONTINUATION = "##"


def fold(word: str) -> str:
    """The word as BERT's uncased normaliser leaves it: lower case, decomposed, without accents."""
    if word.isascii():
        return word.lower()
    decomposed = unicodedata.normalize("NFD", word.lower())
    return "".join(character for character in decomposed if unicodedata.category(character) != "Mn")


def is_piece(text: str) -> bool:
    """Whether the text can be in a vocabulary: it is not empty and holds no whitespace."""
    return text.split() == [text]


@dataclass(frozen=True, eq=False)
class WordVectors:
    """A WordPiece vocabulary with a vector for each piece. GloVe is the case of one piece a word.

    Attributes:
        pieces: "[PAD]", "[UNK]", then the others. Those that continue a word start with "##".
        table: float32 [len(pieces), size]. Row 0 is zeros.
        lowercase: whether a word goes through `fold` before it is looked up.
    """

    pieces: tuple[str, ...]
    table: np.ndarray
    lowercase: bool

    def __post_init__(self) -> None:
        if self.pieces[:2] != (PADDING, UNKNOWN):
            raise ValueError(f"the first pieces must be {PADDING} and {UNKNOWN}")
        if len(set(self.pieces)) != len(self.pieces) or not all(map(is_piece, self.pieces)):
            raise ValueError("pieces must be unique, not empty and free of whitespace")
        if self.table.dtype != np.float32 or self.table.ndim != 2 or len(self.table) != len(self.pieces):
            raise ValueError("the table must be float32, with a row for each piece")
        if self.table[0].any() or not np.isfinite(self.table).all():
            raise ValueError("the table must be finite, with zeros for padding")

    @classmethod
    def made_up(cls, words: Iterable[str], size: int, seed: int = 0) -> Self:
        """Random, lowercase vectors for tests and benchmarks. The order of `words` does not matter."""
        folded = {fold(word) for word in words if not word.startswith(CONTINUATION)}
        pieces = (PADDING, UNKNOWN, *sorted(filter(is_piece, folded)))
        table = np.random.default_rng(seed).standard_normal((len(pieces), size), dtype=np.float32)
        table[:2] = 0
        return cls(pieces, table, lowercase=True).rounded()

    def rounded(self) -> Self:
        """These vectors as `save` stores them. Rounding twice changes nothing."""
        codes, scales = _quantize(self.table)
        return replace(self, table=codes * scales)

    def save(self, path: str | Path) -> None:
        """Writes one safetensors file. Equal vectors give equal bytes."""
        codes, scales = _quantize(self.table)
        # Everything is a tensor, because safetensors writes metadata in no fixed order.
        tensors = {
            "codes": codes,
            "scales": scales,
            "pieces": np.frombuffer("\n".join(self.pieces).encode(), np.uint8),
            "lowercase": np.array([self.lowercase]),
        }
        Path(path).write_bytes(safetensors.numpy.save(tensors))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reads a file that `save` wrote."""
        try:
            tensors = safetensors.numpy.load(Path(path).read_bytes())
            pieces = tuple(tensors["pieces"].tobytes().decode().split("\n"))
            return cls(pieces, tensors["codes"] * tensors["scales"], bool(tensors["lowercase"].item()))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except (SafetensorError, KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged or is not a file of word vectors ({error})") from error


def _quantize(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 codes [rows, size] and float32 scales [rows, 1], whose product is close to the table."""
    scales = np.abs(table).max(axis=1, keepdims=True) / np.float32(127)
    # A 16-bit scale times a 7-bit code is exact in float32, so a rounded row gives the same scale again.
    scales = (scales.view(np.uint32) & np.uint32(0xFFFFFF00)).view(np.float32)
    scales[scales < np.finfo(np.float32).tiny] = 0
    codes = np.rint(table / np.where(scales > 0, scales, 1))
    return codes.astype(np.int8, order="C"), scales

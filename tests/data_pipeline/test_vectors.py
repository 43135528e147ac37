import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from data_pipeline.errors import InputError
from data_pipeline.vectors import WordVectors

PIECES = ("[PAD]", "[UNK]", "naïve", "##水")


@given(arrays(np.float32, (3, 5), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)))
def test_rounded_vectors_survive_saving_bit_for_bit(tmp_path_factory, rows):
    first, second = (tmp_path_factory.mktemp("vectors") / "v.safetensors" for _ in range(2))
    vectors = WordVectors(PIECES, np.pad(rows, ((1, 0), (0, 0))), lowercase=False)
    vectors.save(first)
    loaded = WordVectors.load(first)
    loaded.save(second)
    assert (loaded.pieces, loaded.lowercase) == (PIECES, False)
    assert loaded.table.tobytes() == vectors.rounded().table.tobytes()
    assert first.read_bytes() == second.read_bytes()
    assert (np.abs(loaded.table[1:] - rows) <= np.abs(rows).max(axis=1, keepdims=True) / 253 + 1e-35).all()


def test_made_up_vectors_are_folded_and_depend_on_the_seed_not_the_order():
    words = ["Café", "cafe", "?", "two words", "", "##x"]
    vectors = WordVectors.made_up(words, 8)
    assert (vectors.pieces, vectors.lowercase) == (("[PAD]", "[UNK]", "?", "cafe"), True)
    assert vectors.table.any(axis=1).tolist() == [False, False, True, True]
    assert np.array_equal(vectors.table, WordVectors.made_up(reversed(words), 8).table)
    assert not np.array_equal(vectors.table, WordVectors.made_up(words, 8, seed=1).table)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-3],
        lambda data: data.replace(b"blue", b"gold"),
        lambda data: data.replace(b"blue", b"bl\nu"),
        lambda data: data.replace(b"blue", b"\xff" * 4),
        lambda data: safetensors.numpy.save({"weights": np.zeros(3)}),
    ],
)
def test_a_damaged_file(tmp_path, damage):
    path = tmp_path / "v.safetensors"
    WordVectors.made_up(["blue", "gold"], 4).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"^.*v\.safetensors is damaged.*$"):
        WordVectors.load(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        WordVectors.load(tmp_path / "v.safetensors")

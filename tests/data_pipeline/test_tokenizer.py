import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from data_pipeline.tokenizer import Tokenizer, as_tensor, fold, split, stems

PIECES = ("[PAD]", "[UNK]", "cafe", "##s", "Paris", "paris", "!")


def words_of(text):
    return [word.decode() for word in split(as_tensor([text])).words.numpy()]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's 1854–1855, U.S.", ["It", "'", "s", "1854", "–", "1855", ",", "U", ".", "S", "."]),
        ("\ufeffa\u00a0b\r\n\tc\u200bd\x00e", ["a", "b", "c", "d", "e"]),
        ("北京は大きい", ["北", "京", "は", "大", "き", "い"]),
        ("cafe\u0301 ❤️x_y", ["cafe\u0301", "❤️", "x", "_", "y"]),
        (" \n", []),
    ],
)
def test_words(text, words):
    assert words_of(text) == words


@given(st.lists(st.text(), max_size=4))
def test_offsets_count_code_points(texts):
    words = split(as_tensor(texts))
    places = tf.range(tf.size(words.words))
    np.testing.assert_array_equal(words.between(places, places), words.words)
    for index, text in enumerate(texts):
        for at in range(*words.splits.numpy()[index : index + 2]):
            assert text[words.starts[at] : words.ends[at]] == words.words[at].numpy().decode()


def test_bytes_that_are_not_utf8_are_mended():
    words = split(tf.constant([b"ab\xff cd"]))
    assert [each.decode() for each in words.words.numpy()] == ["ab", "\ufffd", "cd"]
    assert words.starts.numpy().tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    ("lowercase", "pieces"), [(True, [[2, 3], [5, 0], [1, 0]]), (False, [[1, 0], [4, 0], [1, 0]])]
)
def test_pieces(lowercase, pieces):
    inputs = Tokenizer(PIECES, lowercase).encode(
        tf.constant([["!"]]), tf.constant([["Cafés", "Paris", "xyz"]])
    )
    assert inputs["context_pieces"][0, :, :2].numpy().tolist() == pieces


def test_spelling_features_and_padding():
    inputs = Tokenizer(PIECES, True).encode(tf.constant([["nasa"]]), tf.constant([["NASA", "1843", "?", ""]]))
    assert inputs["context_shapes"][0, :3].numpy().tolist() == [
        [1, 1, 0, 0, 0],
        [0, 0, 1, 1, 0],
        [0, 0, 0, 0, 1],
    ]
    assert inputs["context_characters"][0, 0, :5].numpy().tolist() == [*b"NASA", 0]
    assert inputs["context_forms"][0, 0] == inputs["question_forms"][0, 0]
    assert inputs["context_words"][0, 0] != inputs["question_words"][0, 0]
    assert not any(np.any(value[0, 3]) for name, value in inputs.items() if name.startswith("context"))


def test_inflections_share_a_stem():
    invented, inventor, other = stems(fold(tf.constant(["invented", "Ínventor", "invited"]))).numpy()
    assert invented == inventor != other

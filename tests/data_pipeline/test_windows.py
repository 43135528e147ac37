import math

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from data_pipeline.relevance import SATURATION, bm25
from data_pipeline.windows import plan_windows


@given(st.lists(st.integers(0, 200), max_size=4), st.integers(2, 40), st.floats(0, 0.99))
def test_windows_cover_each_text_evenly_and_own_each_word_once(lengths, size, share):
    overlap = int(size * share)
    windows = np.array(plan_windows(tf.constant(lengths, tf.int32), size, overlap)).T
    for text, total in enumerate(lengths):
        _, first, length, first_owned, end_owned = windows[windows[:, 0] == text].T
        assert [word for zone in zip(first_owned, end_owned, strict=True) for word in range(*zone)] == [
            *range(total)
        ]
        assert (first <= first_owned).all() and (end_owned <= first + length).all()
        assert ((first + length)[:-1] - first[1:] == overlap).all()
        if total:
            assert (first + length)[-1] == total and length.max() <= min(size, length.min() + 1)
            assert len(first) == 1 or (len(first) - 1) * (size - overlap) + overlap < total


def test_bm25_equals_its_formula():
    windows, questions = ["abb", "bc", "cde"], ["bd", "zc"]
    pairs = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2)]

    def slow(question, window):
        mine = [windows[w] for q, w in pairs if q == question]
        for term in questions[question]:
            holders, count = sum(term in each for each in mine), windows[window].count(term)
            rarity = math.log(1 + (len(mine) - holders + 0.5) / (holders + 0.5))
            yield rarity * count * (SATURATION + 1) / (count + SATURATION)

    arguments = [*"abBcde"], [0, 2, 3], [3, 2, 3], [*"bdzÇ"], [0, 2, 4], *zip(*pairs, strict=True)
    assert bm25(*map(tf.constant, arguments)).numpy() == pytest.approx([sum(slow(*pair)) for pair in pairs])

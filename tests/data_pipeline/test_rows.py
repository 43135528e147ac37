import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_pipeline import batches as batches_module
from data_pipeline.batches import Batches
from data_pipeline.errors import InputError
from data_pipeline.loading import read_examples
from data_pipeline.rows import Row
from tests.data_pipeline.test_batches import TOKENIZER, corpus_of, numbered

CONTEXT = "🙂 built by Ada Lovelace in 1843"
SOFT = {"starts": [[11, 0.48], [12, 0.16], [15, 0.36]], "ends": [[23, 0.5], [19, 0.5]]}


def record(context=CONTEXT, **fields):
    return {"question": "Who?", "context": context, "answer": "Ada"} | fields


def labels_of(records, **options):
    corpus, _ = corpus_of(read_examples(records))
    options = {"batch_size": 9, "window": 99, "overlap": 0, "teacher_weight": 0.5} | options
    return next(iter(Batches(corpus, TOKENIZER, **options).dataset()))[1].numpy()


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 10**6))
def test_a_crop_keeps_the_answer_and_its_soft_labels(words, size, seed):
    random, window = np.random.default_rng(seed), np.arange(words)
    start, last = sorted(random.integers(words, size=2))
    row = Row(window, window, (start, last), np.stack([window] * 2)).cropped(size, random)
    assert list(row.window[list(row.span)]) == [start, last] and min(row.span) >= 0
    assert len(row.window) == min(words, max(size, last - start + 1)) and (row.soft == row.window).all()
    assert len(Row(window, window).cropped(size, random).window) == min(words, size)


def test_crops_end_at_their_step(monkeypatch):
    monkeypatch.setattr(batches_module, "POOL", 2)
    batches = Batches(
        corpus_of(numbered(8, 30))[0], TOKENIZER, batch_size=2, window=99, overlap=0, crop=9, crop_steps=6
    )
    assert [len(batches.rows(step)[0].window) == 9 for step in range(9)] == [True] * 6 + [False] * 3


def test_batches_come_in_few_shapes_and_lose_no_word():
    batches = Batches(corpus_of(numbered(20, 5))[0], TOKENIZER, batch_size=1, window=99, overlap=0)
    contexts = [inputs["context_words"][0].numpy() for inputs, _, _ in batches.epochs()]
    assert {len(each) for each in contexts} == {8, 16, 24}
    assert sorted(map(np.count_nonzero, contexts)) == list(range(5, 25))


def test_a_teachers_pieces_add_up_to_words_and_mix_with_the_true_label():
    unlabelled, labelled = labels_of([record(soft_labels=SOFT), record("Ada did")])
    expected = [[0, 0, 0, 0.82, 0.18, 0, 0, 0], [0, 0, 0, 0.5, 0.5, 0, 0, 0]]
    np.testing.assert_allclose(labelled, expected, atol=1e-6)
    np.testing.assert_array_equal(unlabelled, [[1, 0, 0, 0, 0, 0, 0, 0]] * 2)
    [flat] = labels_of([record(soft_labels=SOFT)], teacher_weight=1, teacher_temperature=2)
    np.testing.assert_allclose(flat[0, 3:5], np.array([0.48**0.5 + 0.4, 0.6]) / (0.48**0.5 + 1), atol=1e-6)


def test_what_a_teacher_puts_outside_the_window_goes_to_the_true_label():
    elsewhere = {"starts": [[27, 0.999], [2, 0.001]], "ends": [[31, 1]]}
    [labels] = labels_of([record(soft_labels=elsewhere)], window=4)
    np.testing.assert_allclose(
        labels, [[0, 0.0005, 0, 0.9995, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0, 0, 0]], atol=1e-6
    )


def test_without_a_teacher_the_labels_are_spans():
    assert (
        labels_of([record()]).tolist()
        == labels_of([record(soft_labels=SOFT)], teacher_weight=0).tolist()
        == [[3, 3]]
    )


@pytest.mark.parametrize(
    "soft", ["yes", {"starts": []}, SOFT | {"ends": [[99, 1]]}, SOFT | {"ends": [[3, -1]]}]
)
def test_damaged_soft_labels_are_refused(soft):
    with pytest.raises(InputError, match="record 1: soft_labels needs"):
        list(read_examples([record(soft_labels=soft)]))

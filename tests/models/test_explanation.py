from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

import models
from data_pipeline.errors import InputError
from models.explanation import explain

QUESTION = "Who mended the clock?"
SHORT = "🕰️ Ada mended the clock in 1843."
LONG = " ".join(f"Shelf {number} holds jars of plum jam." for number in range(40)) + " " + SHORT
SHAPES = {
    "bidaf": {"context_to_question": (5,), "question_to_context": ()},
    "mpcm": {"relevancy": (), "matches": (3, 2)},
}


@pytest.fixture(scope="module", params=SHAPES)
def reader(request):
    """Its windows are so short that LONG takes more than one pass through the network."""
    return models.load(request.param, window=24, overlap=9, score_exponent=1)


def run_model(reader, question_words, context_words):
    words = (tf.constant([[word.text for word in side]]) for side in (question_words, context_words))
    tensors = reader.model(reader.model.tokenizer.encode(*words), explain=True)
    return {
        name: each.numpy()[0].T if name == "logits" else each.numpy()[0] for name, each in tensors.items()
    }


def test_words_have_code_point_offsets_and_tensors_have_a_row_for_each(reader):
    found = explain(reader, QUESTION, SHORT)
    assert found.context_words[1] == ("Ada", 3, 6)
    assert [word.text for word in found.question_words] == ["Who", "mended", "the", "clock", "?"]
    shapes = {"logits": (2,), "similarity": (5,)} | SHAPES[reader.model.model_name]
    assert {name: each.shape[:3] for name, each in found.tensors.items()} == {
        name: (8, *shape) for name, shape in shapes.items()
    }


def test_the_answers_are_the_readers_and_their_scores_follow_from_the_distributions(reader):
    found = explain(reader, QUESTION, SHORT, top_k=3)
    assert found.answers == reader(QUESTION, SHORT, top_k=3)
    _, starts, ends = zip(*found.context_words, strict=True)
    for answer in found.answers:
        product = found.start[starts.index(answer["start"])] * found.end[ends.index(answer["end"])]
        assert answer["score"] == pytest.approx(found.answerable * product, rel=1e-3)


def test_a_long_context_takes_each_word_from_the_window_that_owns_it(reader):
    found = explain(reader, QUESTION, LONG)
    assert len(found.context_words) == 328
    # Of its 22 windows, the first owns the first 18 of its 24 words, and the last owns the last 20 of 23.
    for window, owned in ((slice(24), slice(18)), (slice(-23, None), slice(-20, None))):
        for name, expected in run_model(reader, found.question_words, found.context_words[window]).items():
            actual = found.tensors[name].reshape(328, *expected.shape[1:])
            np.testing.assert_allclose(actual[owned], expected[owned], atol=1e-3, err_msg=name)


def test_windows_are_weighed_as_the_reader_weighs_them(reader):
    found = explain(reader, QUESTION, LONG)
    assert (found.start.sum(), found.end.sum()) == pytest.approx((1, 1), abs=1e-4)
    spans = reader(QUESTION, LONG, top_k=1000, max_answer_len=0)
    _, starts, ends = zip(*found.context_words, strict=True)
    # The last window owns the last 20 words, and no other reads the last 14. Both factors hold its share.
    best = next(each for each in spans if each["start"] >= starts[-14])
    product = found.start[starts.index(best["start"])] * found.end[ends.index(best["end"])]
    assert best["score"] == pytest.approx(found.answerable * product / found.start[-20:].sum(), rel=1e-3)
    unanswered = "Which emperor wrote the Meditations?"
    none = reader(unanswered, LONG, handle_impossible_answer=True)
    assert not none["answer"]
    assert explain(reader, unanswered, LONG).answerable == pytest.approx(1 - none["score"], abs=1e-4)


def test_words_that_are_cut_or_pruned_get_no_probability():
    reader = models.load("bidaf", window=24, overlap=9, context_cut=100, question_cut=3, max_windows=1)
    found = explain(reader, "Which shelf 7 holds jam?", LONG)
    assert found.tensors["similarity"].shape == (100, 3)
    read = [found.context_words[index].text for index in np.flatnonzero(found.end)]
    assert len(read) <= 2 * 24 - 9  # two windows share the "7", and tie
    assert "7" in read and "0" not in read


def test_threads_share_a_reader(reader):
    contexts = [SHORT * count for count in range(1, 9)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda context: explain(reader, QUESTION, context), contexts))
    for context, found in zip(contexts, together, strict=True):
        np.testing.assert_allclose(found.start, explain(reader, QUESTION, context).start, atol=1e-6)


def test_what_cannot_be_read_is_refused_with_the_reason(reader):
    with pytest.raises(InputError, match="the context is empty"):
        explain(reader, QUESTION, " ")
    with pytest.raises(InputError, match="not a string"):
        explain(reader, [QUESTION], SHORT)

"""Inputs that have broken other readers, through the Python call, the command line and the SavedModel."""

import json
import math
import re

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from data_pipeline.loading import read_examples
from models import limits
from tests.helpers import FIELDS, output_of, uncalibrated

WHEN, BUILT = "When was the lighthouse built?", "The lighthouse was built in 1843"
FILLER = "Sheep graze on the hills above the village, and the farmers sell wool at the market. "  # 18 words
WHO, PAINTED = (
    "Who painted the chapel ceiling?",
    "The chapel ceiling was painted by Michelangelo di Lodovico Buonarroti. ",
)


def sheep(words):
    return " ".join((re.findall(r"\w+|\S", FILLER) * 30)[-words:])


FOUND = {
    "odd whitespace": (WHEN, f"Notes:   \t\r\n\r\n\n🙂👩‍🔬  {BUILT}. It still works.", "1843"),
    "a NUL and a byte-order mark": (WHEN, f"\ufeffNotes\x00 {BUILT}.", "1843"),
    "the last word": (WHEN, BUILT, "1843"),
    "the last word before a stop": (WHEN, BUILT + ".", "1843"),
    "the end of 2,000 words": (WHEN, FILLER * 112 + BUILT + ".", "1843"),
    "50,000 words": (WHEN, FILLER * 1400 + BUILT + ". " + FILLER * 1400, "1843"),
    "a word of 100,000 letters": (WHEN, "x" * 100_000 + f". {BUILT}.", "1843"),
    **{
        f"a short last window, {extra}": (WHEN, f"{BUILT}. {FILLER * 13}{'and ' * extra}Yes.", "1843")
        for extra in range(12, 18)
    },
    # Together these put the answer across each edge of two windows, and across the line that divides them.
    **{
        f"a window's edge, {at}": (
            WHO,
            f"{sheep(at)} {PAINTED}{sheep(378 - at)}",
            "Michelangelo di Lodovico Buonarroti",
        )
        for at in range(150, 230, 3)
    },
}
REFUSED = {
    ("", BUILT): "the question is empty",
    (" \t\n", BUILT): "the question is empty",
    (WHEN, ""): "the context is empty",
    (WHEN, "\r\n \u00a0"): "the context is empty",
    ("why " * 257, BUILT): "the question has over 256 words",
    ("w" * 10_001, BUILT): "the question has over 10,000 characters",
    (WHEN, "é" * 2_000_001): "the context has over 2,000,000 characters",
}
ONE_WORD, SENTENCE = (WHEN, "1843"), (WHEN, BUILT + " by the harbour board.")
CHINESE = ("灯塔是哪一年建成的？", "这座灯塔建于一八四三年至今仍在使用")
UNRELATED = (WHO, FILLER + "The lambs are born in April, and are shorn by Welsh shepherds.")
LONE_ACCENTS = ("Who built \u0301 it?", "Ada \ufe0f and Bob \ufe0f built it in 1843.")
PAIRS = [
    *(case[:2] for case in FOUND.values()),
    *REFUSED,
    ONE_WORD,
    SENTENCE,
    CHINESE,
    UNRELATED,
    LONE_ACCENTS,
]


@pytest.fixture(scope="module")
def served(exported):
    model = tf.saved_model.load(str(exported))

    def ask(pairs, signature="top_k"):
        question, context = (tf.constant([pair[side] for pair in pairs], tf.string) for side in (0, 1))
        return {
            name: value.numpy()
            for name, value in model.signatures[signature](question=question, context=context).items()
        }

    return ask


def as_answers(result):
    for row, status in enumerate(result["status"]):
        answers = [
            dict(zip(FIELDS, each, strict=True))
            for each in zip(*(result[name][row] for name in FIELDS), strict=True)
        ]
        answers = [each | {"answer": each["answer"].decode()} for each in answers]
        yield (
            [each for each in answers if each["score"]]
            if status == b"ok"
            else [answers[0] | {"status": status.decode()}]
        )


@pytest.fixture(scope="module", params=["python", "command", "saved model"])
def results(request, reader, served):
    """The 20 best answers for each of the pairs, which all go in one batch."""
    if request.param == "python":
        rows = reader(*zip(*PAIRS, strict=True), top_k=20)
    elif request.param == "command":
        lines = "".join(json.dumps({"question": q, "context": c}) + "\n" for q, c in PAIRS)
        rows = [line["answers"] for line in output_of("-m", "models.predict", "--top_k=20", stdin=lines)]
    else:
        rows = as_answers(served(PAIRS))
    return dict(zip(PAIRS, rows, strict=True))


def test_answers_are_found_whole(results):
    assert {name: results[case[:2]][0]["answer"] for name, case in FOUND.items()} == {
        name: case[2] for name, case in FOUND.items()
    }


def test_spans_are_exact_distinct_and_best_first(results, reader):
    for (_, context), answers in results.items():
        scores = [each["score"] for each in answers]
        assert all(context[each["start"] : each["end"]] == each["answer"] for each in answers)
        assert len({(each["start"], each["end"]) for each in answers}) == len(answers)
        assert scores == sorted(scores, reverse=True)
        assert 0 <= sum(uncalibrated(reader, each) for each in answers) <= 1.0001
    assert len(results[SENTENCE]) == 20
    assert [each["answer"] for each in results[ONE_WORD]] == ["1843"]


def test_a_row_that_cannot_be_read_says_why(results):
    for pair, status in REFUSED.items():
        assert results[pair] == [{"answer": "", "score": 0, "start": 0, "end": 0, "status": status}]


def test_a_span_of_chinese_can_be_shorter_than_the_sentence(results):
    assert 0 < min(len(each["answer"]) for each in results[CHINESE]) < 5


def test_a_row_does_not_depend_on_its_neighbours(results, reader):
    for pair in (SENTENCE, LONE_ACCENTS, FOUND["the end of 2,000 words"][:2]):
        assert results[pair][0] == pytest.approx(reader(*pair), abs=1e-4)


def test_an_unanswered_question_has_a_low_score(results, reader):
    assert results[UNRELATED][0]["score"] < 0.1 < uncalibrated(reader, results[SENTENCE][0])


@pytest.mark.slow
def test_no_answer_through_each_way_in(reader, tmp_path):
    pairs, flag = [UNRELATED, SENTENCE], "--handle_impossible_answer"
    lines = "".join(json.dumps({"question": q, "context": c}) + "\n" for q, c in pairs)
    output_of(
        "-c",
        "import runpy, sys; sys.stdout = sys.stderr; runpy.run_module('export')",
        f"--output_dir={tmp_path}",
        flag,
    )
    model = tf.saved_model.load(str(tmp_path / "1"))
    question, context = map(tf.constant, zip(*pairs, strict=True))
    served = model.signatures["serving_default"](question=question, context=context)
    assert (
        served["answer"].numpy().tolist() == [b"", b"1843"]
        and served["status"].numpy().tolist() == [b"ok"] * 2
    )
    called = reader(*zip(*pairs, strict=True), handle_impossible_answer=True)
    for none, some in (called, output_of("-m", "models.predict", flag, stdin=lines)):
        assert (none["answer"], none["start"], none["end"], some["answer"]) == ("", 0, 0, "1843")
        assert none["score"] == pytest.approx(float(served["score"][0]), abs=1e-4)
        assert uncalibrated(reader, none) > 0.5


def test_an_empty_batch(reader, served):
    assert reader([], []) == reader([]) == [] and served([])["answer"].shape == (0, 20)
    assert served([("", "")], "serving_default")["status"].tolist() == [b"the question is empty"]


def test_rows_past_the_batch_limit_are_refused(served):
    status = served([ONE_WORD] * (limits.BATCH_ROWS + 1), "serving_default")["status"]
    assert status[-2:].tolist() == [b"ok", b"the batch has over 4,096 rows"]


def test_bytes_are_bounded_too(served):
    assert served([(WHEN, b"\x80" * 8_000_004)])["status"].tolist() == [
        b"the context has over 2,000,000 characters"
    ]
    status = served([ONE_WORD, (WHEN, "x" * limits.TOTAL_CHARACTERS), ONE_WORD])["status"]
    assert status.tolist() == [b"ok", b"the batch has over 50,000,000 bytes", b"ok"]


any_text = st.text(
    st.characters(exclude_categories=()) | st.sampled_from(" \n.a\x00\ufeff\u0301\ufe0f"), max_size=60
)


@given(st.lists(st.tuples(any_text, any_text), min_size=1, max_size=5))
def test_any_unicode(reader, pairs):
    for (question, context), [got] in zip(pairs, reader.stream(pairs), strict=True):
        alone = reader(question, context, top_k=2)
        assert math.isfinite(got["score"]) and got["score"] == pytest.approx(alone[0]["score"], abs=1e-4)
        ties = [each["start"] for each in alone if each["score"] >= alone[0]["score"] * 0.999]
        assert got["start"] in ties and got["answer"] == got["answer"].strip()
        assert bool(got["answer"]) != ("status" in got)


any_bytes = st.binary(max_size=40) | st.text(max_size=40).map(str.encode)


@given(st.lists(st.tuples(any_bytes, any_bytes), min_size=1, max_size=5))
def test_any_bytes(served, pairs):
    for pair, answers in zip(pairs, as_answers(served(pairs)), strict=True):
        mended = pair[1].decode(errors="replace")
        assert all(mended[each["start"] : each["end"]] == each["answer"] for each in answers)
        assert all(math.isfinite(each["score"]) for each in answers)
        assert answers[0]["score"] == pytest.approx(served([pair])["score"][0, 0], abs=1e-4)


@pytest.mark.parametrize("language", ["de", "zh", "ar"])
def test_offsets_hold_in_other_scripts(language, served, public_data):
    pairs = [
        (each.question, each.context) for each in read_examples(public_data / f"xquad-{language}.json.gz")
    ]
    for (_, context), answers in zip(pairs, as_answers(served(pairs)), strict=True):
        assert all(
            each["answer"] and context[each["start"] : each["end"]] == each["answer"] for each in answers
        )

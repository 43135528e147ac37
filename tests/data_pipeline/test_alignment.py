import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_pipeline.alignment import Summary, align
from data_pipeline.examples import Answer, Example
from data_pipeline.loading import read_examples


def aligned(examples):
    summary = Summary()
    return list(align(examples, summary)), summary


def example(context, *answers, id="x", question="What?"):
    return Example(id, question, context, tuple(Answer(*answer) for answer in answers))


@pytest.mark.parametrize(
    ("context", "given_answer", "expected", "mended"),
    [
        ("a cat, a cat", ("cat", 9), ("cat", 9), 0),
        ("a cat, a cat", ("cat", 7), ("cat", 9), 1),
        ("a cat, a cat", ("cat", 4), ("cat", 2), 1),
        ("a cat, a cat", ("cat", 900), ("cat", 9), 1),
        ("a cat, a cat", ("cat", -3), ("cat", 2), 1),
        ("a cat, a cat", (" cat", 8), ("cat", 9), 0),
        ("a cat, a cat", ("cat\n", None), ("cat", 2), 0),
        ("in 1854–1855", ("1854", 3), ("1854", 3), 0),
        ("a party for art", ("art", None), ("art", 12), 0),
        ("a party for art", ("art", 3), ("art", 3), 0),
        ("a party, a start", ("art", None), ("art", 3), 0),
        ("😀😀 tea", ("tea", 5), ("tea", 3), 1),
        ("水车建于去年", ("去年", None), ("去年", 4), 0),
        ("by Ann\xa0Lee", ("Ann Lee", 3), ("Ann\xa0Lee", 3), 1),
        ("Ann and Ann\r\nLee", ("Ann Lee", None), ("Ann\r\nLee", 8), 1),
    ],
)
def test_answer_is_pinned_to_its_place(context, given_answer, expected, mended):
    kept, summary = aligned([example(context, given_answer)])
    assert kept == [example(context, expected)]
    assert (summary.read, summary.mended, summary.left_out) == (1, mended, {})


def test_first_answer_that_is_in_the_context_is_kept():
    kept, _ = aligned([example("red or blue", ("green", 0), ("blue", 7), ("red", 0))])
    assert kept == [example("red or blue", ("blue", 7))]


def test_summary_says_what_was_left_out_and_why():
    usable = [example("tea", ("tea", 1)), example("tea")]
    absent = [example("tea", ("Tea", 0), id=f"n{number}") for number in range(6)]
    blank = [example("tea", question=" ", id="q"), example("\n", id="c")]
    kept, summary = aligned(iter(usable + absent + blank))
    summary.leave_out("too long", "x")
    assert kept == [example("tea", ("tea", 0)), example("tea")]
    assert str(summary).splitlines() == [
        "Examples: 10 read (1 unanswerable), 1 mended (offset moved to the answer's text), 9 left out",
        "  6 left out, answer not in the context: n0, n1, n2, n3, n4, ...",
        "  1 left out, blank question: q",
        "  1 left out, blank context: c",
        "  1 left out, too long: x",
    ]


@given(st.text("ab \n😀", min_size=1), st.data(), st.none() | st.integers(-5, 50))
def test_any_piece_of_the_context_is_found_exactly(context, data, offset):
    text = context[data.draw(st.slices(len(context)).map(lambda piece: slice(piece.start, piece.stop)))]
    kept, _ = aligned([example(context, (text, offset))])
    assert len(kept) == bool(text.strip())
    for [answer] in (each.answers for each in kept):
        assert context[answer.start : answer.start + len(answer.text)] == answer.text == answer.text.strip()
        assert answer.text.split() == text.split()


@pytest.mark.parametrize(
    ("name", "read", "mended", "unanswerable"),
    [
        ("covid-qa.json.gz", 1380, 234, 0),
        ("mrqa-bioasq-dev.jsonl.gz", 1504, 0, 0),
        ("squad-v1.1-dev.json.gz", 10570, 0, 0),
        ("squad-v2.0-dev.json.gz", 11873, 0, 5945),
        ("xquad-zh.json.gz", 1190, 0, 0),
    ],
)
def test_public_sets(public_data, name, read, mended, unanswerable):
    kept, summary = aligned(read_examples(public_data / name))
    assert (summary.read, summary.mended, summary.unanswerable) == (read, mended, unanswerable)
    assert len({each.id for each in kept}) == read

import pytest

from data_pipeline.examples import Answer, Example
from explorer.error_kinds import Kind
from explorer.outcomes import judge

CONTEXT = (
    "In May 1843, Dr. J. Lind sold the old water mill to the town of Eastmere for 900 crowns. "
    "Two floods ruined its wheels in 1851. The town's council mended them."
)


def example(*truths, question="What?"):
    return Example("a", question, CONTEXT, tuple(Answer(text, None) for text in truths))


@pytest.mark.parametrize(
    ("prediction", "truth", "kind"),
    [
        ("The water mill.", "water mill", None),
        ("sold the old water mill", "water mill", Kind.STARTS_TOO_EARLY),
        ("old water", "water mill", Kind.STARTS_TOO_EARLY),
        ("old water mill to the town of Eastmere", "water mill", Kind.ENDS_TOO_LATE),
        ("mill to the town", "water mill", Kind.ENDS_TOO_LATE),
        ("mill", "water mill", Kind.TOO_SHORT),
        ("wheel", "wheels", Kind.OTHER_FORM),
        ("town 's council", "town's council", Kind.OTHER_FORM),
        ("Eastmere", "Dr. J. Lind", Kind.OTHER_NAME),
        ("Two", "900 crowns", Kind.OTHER_NUMBER),
        ("1851", "May 1843", Kind.OTHER_DATE),
        ("May 1843", "900 crowns", Kind.WRONG_PHRASE),  # "Dr." and "J." end no sentence
        ("floods", "water mill", Kind.WRONG_SENTENCE),
        ("a windmill", "water mill", Kind.NOT_IN_CONTEXT),
        ("mill", "a windmill", Kind.NOT_IN_CONTEXT),
        (" ", "water mill", Kind.GAVE_NONE),
    ],
)
def test_kinds(prediction, truth, kind):
    assert judge(example(truth), {"answer": prediction}).kind == kind


def test_unanswerable_and_missing():
    assert judge(example(), {"answer": "mill"}).kind == Kind.GAVE_ONE
    assert judge(example(), {"answer": ""}).f1 == 1
    assert (judge(example(), None).kind, judge(example(), None).f1) == (Kind.MISSING, 0)


def test_the_closest_true_answer_decides_the_kind_and_the_first_gives_the_measures():
    outcome = judge(example("May 1843", "water mill"), {"answer": "old water mill"})
    assert outcome.kind == Kind.STARTS_TOO_EARLY
    assert (outcome.true_position, outcome.true_length, outcome.true_end) == (1, 2, 3)
    assert (outcome.predicted_length, outcome.context_length) == (3, 31)


def test_a_readers_own_offsets_are_trusted_over_the_nearest_occurrence():
    start = CONTEXT.rindex("town")
    assert judge(example("mill"), {"answer": "town"}).kind == Kind.WRONG_PHRASE
    assert (
        judge(example("mill"), {"answer": "town", "start": start, "end": start + 4}).kind
        == Kind.WRONG_SENTENCE
    )


@pytest.mark.parametrize(
    ("question", "word"),
    [
        ("To whom?", "who"),
        ("How  many, and when?", "how many"),
        ("How old?", "how"),
        ("Name a show.", "other"),
    ],
)
def test_question_words(question, word):
    assert judge(example(question=question), None).question_word == word

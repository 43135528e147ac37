import doctest
from concurrent.futures import ThreadPoolExecutor

import pytest

import models
from data_pipeline.errors import InputError
from data_pipeline.loading import read_examples
from models import evaluation, storage
from models import reader as reader_module
from tests.helpers import DEV, ROOT, TRAIN, uncalibrated

CONTEXT = "The first Eddystone lighthouse was built by Henry Winstanley in 1698."
WHO, WHEN = "Who built the first lighthouse?", "When was it built?"


def texts(result):
    return [texts(each) for each in result] if isinstance(result, list) else result["answer"]


PINNED = [
    (WHO, CONTEXT),
    (WHEN, CONTEXT),
    (
        "Why does Mars look red?",
        "Mars is the fourth planet from the Sun. It looks red because its dust contains iron oxide.",
    ),
    (WHEN, "Sheep graze on a hill. " * 60 + CONTEXT),
]


@pytest.mark.parametrize(
    ("name", "scores"),
    [("bidaf", [0.9913, 0.9736, 0.6961, 0.9335]), ("mpcm", [0.9936, 0.9775, 0.7946, 0.8554])],
)
def test_the_bundled_readers_answer_as_they_did_when_they_were_stored(name, scores):
    reader, examples = models.load(name), list(read_examples(DEV))
    answers = [best for [best] in reader.stream(PINNED)]
    assert texts(answers) == ["Henry Winstanley", "1698", "its dust contains iron oxide", "1698"]
    assert [each["score"] for each in answers] == pytest.approx(scores, abs=1e-3)
    assert evaluation.score(evaluation.predict(reader, examples), examples)["f1"] > 70
    assert sum(path.stat().st_size for path in storage.find(name).iterdir()) <= 12e6


def test_the_docstring_and_readme_examples_run():
    assert doctest.testmod(models) == (0, 2)
    assert doctest.testfile(str(ROOT / "README.md"), module_relative=False, encoding="utf-8") == (0, 4)


def test_every_form_of_the_call(reader):
    one = reader(question=WHO, context=CONTEXT)
    assert one == {"answer": "Henry Winstanley", "score": one["score"], "start": 44, "end": 60}
    assert [type(value) for value in one.values()] == [str, float, int, int]
    assert 0.5 < uncalibrated(reader, one) <= 1
    assert reader({"question": WHO, "context": CONTEXT}) == reader([WHO], [CONTEXT]) == one
    both = ["Henry Winstanley", "1698"]
    assert texts(reader(question=[WHO, WHEN], context=[CONTEXT] * 2)) == both
    assert texts(reader({"question": each, "context": CONTEXT} for each in (WHO, WHEN))) == both
    assert texts(reader(WHEN, [CONTEXT, "It was built in 1759."])) == ["1698", "1759"]
    assert [each[0] for each in texts(reader([WHO, WHEN], CONTEXT, top_k=3))] == both
    assert len(reader(WHO, CONTEXT, top_k=3)) == 3
    assert {len(each.split()) for each in texts(reader(WHO, CONTEXT, top_k=9, max_answer_len=1))} == {1}
    assert len(reader(WHO, CONTEXT, top_k=999, max_answer_len=0)) == 12 * 13 // 2


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((), {}, "give a question and a context"),
        ((WHO,), {}, "give a context"),
        (([WHO, WHEN], [CONTEXT]), {}, "2 questions and 1 contexts"),
        (([WHO, None], CONTEXT), {}, "the question at index 1 is NoneType"),
        ((WHO, b"bytes"), {}, "the context at index 0 is bytes"),
        ((WHO, CONTEXT), {"top_k": 0}, "top_k must be"),
        ((WHO, CONTEXT), {"top_k": 2.5}, "top_k must be"),
        ((WHO, CONTEXT), {"max_answer_len": -1}, "max_answer_len must be"),
    ],
)
def test_mistakes_are_named(arguments, options, message, reader):
    with pytest.raises(InputError, match=message):
        reader(*arguments, **options)


def test_search_ranks_answers_over_documents(reader):
    documents = [*dict.fromkeys(each.context for each in read_examples(TRAIN)), "", CONTEXT]
    answers = reader.search("Who built the Eddystone lighthouse?", documents, top_k=4)
    assert (answers[0]["answer"], answers[0]["document"]) == ("Henry Winstanley", len(documents) - 1)
    assert all(documents[each["document"]][each["start"] : each["end"]] == each["answer"] for each in answers)
    assert len(answers) == 4 and sum(uncalibrated(reader, each) for each in answers) <= 1
    assert reader.search(WHO, []) == []
    [none] = reader.search(
        "Which emperor wrote the Meditations?", [CONTEXT], 1, handle_impossible_answer=True
    )
    assert (none["answer"], none["document"]) == ("", None)


def test_pruning_reads_only_the_windows_most_like_the_question():
    documents = ["Sheep graze on a hill.", CONTEXT, "It rained in May.", "A lighthouse has a lamp."]
    answers = models.load(max_windows=2).search("Who built first lighthouse?", documents, top_k=999)
    assert {each["document"] for each in answers} == {1, 3}


def test_nothing_is_pruned_when_words_cannot_tell_the_windows_apart():
    documents = [*(f"Farm {number} keeps sheep." for number in range(30)), "Tolstoy wrote novels."]
    answers = models.load(max_windows=2).search("Who was the author?", documents, top_k=999)
    assert {each["document"] for each in answers} == set(range(31))


def test_the_papers_cut_is_a_setting():
    answers = models.load(context_cut=9)(WHEN, CONTEXT, top_k=99)
    assert max(each["end"] for each in answers) == CONTEXT.index(" in 1698")


def test_a_paper_reader_cannot_abstain(vectors):
    with pytest.raises(InputError, match="no_answer"):
        models.Reader(models.MPCM(vectors, "paper"))(WHO, CONTEXT, handle_impossible_answer=True)


def test_a_long_list_is_read_in_parts_in_order(reader, monkeypatch):
    monkeypatch.setattr(reader_module, "_PART_ROWS", 3)
    years = [str(year) for year in range(1801, 1811)]
    assert texts(reader(WHEN, [f"It was built in {year}." for year in years])) == years


def test_eight_threads_get_what_one_gets(reader):
    pairs = [(each.question, each.context) for each in read_examples(TRAIN)]
    fresh = models.Reader(reader.model)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda pair: fresh(*pair), pairs)) == [reader(*pair) for pair in pairs]

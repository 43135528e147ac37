import itertools

import numpy as np
import pytest

from data_pipeline import batches as batches_module
from data_pipeline import corpus as corpus_module
from data_pipeline.alignment import Summary, align
from data_pipeline.batches import Batches
from data_pipeline.corpus import Rules, build_corpus
from data_pipeline.errors import InputError
from data_pipeline.examples import Answer, Example
from data_pipeline.holdout import article_of, held_out_articles
from data_pipeline.tokenizer import Tokenizer

TOKENIZER = Tokenizer(("[PAD]", "[UNK]", "a"), True)


def example(context, answer, question="Which?", name="id", title=""):
    return Example(name, question, context, (Answer(answer, context.find(answer)),) if answer else (), title)


def corpus_of(examples, **limits):
    summary, rules = Summary(), Rules(**{"longest_question": 9, "longest_answer": 9} | limits)
    return build_corpus(align(examples, summary), summary, rules), summary


def text(corpus, ids):
    return " ".join(corpus.words[each].decode() for each in ids)


def numbered(count, words):
    """Examples whose contexts have no word in common. The question names the answer."""
    contexts = [" ".join(f"t{index}w{word}" for word in range(words + index)) for index in range(count)]
    answers = [context.split()[7 * index % words] for index, context in enumerate(contexts)]
    return [example(contexts[i], answers[i], answers[i], title=f"article {i % 4}") for i in range(count)]


@pytest.mark.parametrize("chunk", [10, 10**6])
def test_answers_become_whole_words(chunk, monkeypatch):
    monkeypatch.setattr(corpus_module, "_CHUNK_CHARACTERS", chunk)
    cases = [
        ("🙂 The war of 1854–1855 ended.", "1854", "1854"),
        ("It cost 300km of track", "300", "300km"),
        ("Ada  Lovelace wrote it", "  Lovelace ", "Lovelace"),
        ("written by Ada Lovelace", "Ada Lovelace", "Ada Lovelace"),
    ]
    corpus, _ = corpus_of([example(context, answer) for context, answer, _ in cases])
    found = [
        corpus.contexts[c][first : last + 1]
        for c, (first, last) in zip(corpus.context, corpus.span, strict=True)
    ]
    assert [text(corpus, ids) for ids in found] == [wanted for *_, wanted in cases]


def test_what_is_left_out_is_named():
    examples = [
        example("a b", "a", name="kept"),
        example("a b c d e f", "a", name="long context"),
        example("a b", "b", "x " * 10, name="long question"),
        example("a b c d", "a b c", name="long answer"),
        example("a b", "", name="unanswerable"),
        example("a \u200b b", "\u200b", name="invisible"),
    ]
    corpus, summary = corpus_of(
        examples, context_cut=5, discard_cut=True, longest_answer=2, unanswerable=False
    )
    assert len(corpus) == 1
    assert sorted(summary.left_out.values()) == sorted([each.id] for each in examples[1:])
    assert summary.left_out["context over 5 words"] == ["long context"]


@pytest.mark.parametrize("examples", [[example("a", "")], [example("a", "b")]])
def test_data_with_nothing_to_learn_is_refused(examples):
    with pytest.raises(InputError, match="no example with an answer"):
        corpus_of(examples)


def test_a_cut_context_is_kept_if_its_answer_survives():
    corpus, summary = corpus_of(
        [example("a b c d", "b"), example("a b c d", "c d", name="broken")], context_cut=3
    )
    [row] = Batches(corpus, TOKENIZER, batch_size=4, window=9, overlap=0).rows(0)
    assert text(corpus, row.window) == "a b c" and summary.left_out == {"answer past word 3": ["broken"]}


def test_an_epoch_has_each_example_once_and_negatives_that_lack_the_answer():
    corpus, _ = corpus_of(numbered(21, 60))
    batches = Batches(corpus, TOKENIZER, batch_size=4, window=20, overlap=6, negatives=2)
    rows = list(itertools.chain(*map(batches.rows, range(batches.steps_per_epoch))))
    positives = [row for row in rows if row.span[0] >= 0]
    assert (len(rows), len(positives), len({row.question[0] for row in positives})) == (63, 21, 21)
    assert all(row.window[row.span[0]] == row.question[0] for row in positives)
    assert not any(row.question[0] in row.window for row in rows if row.span[0] < 0)
    assert max(len(row.window) for row in rows) <= 20


@pytest.mark.parametrize("start", range(0, 50, 3))
def test_a_long_answer_is_whole_wherever_it_lies(start):
    words = [f"w{index}" for index in range(60)]
    answer = " ".join(words[start : start + 9])
    corpus, _ = corpus_of([example(" ".join(words), answer)])
    [row] = Batches(corpus, TOKENIZER, batch_size=4, window=12, overlap=3).rows(0)
    assert text(corpus, row.window[row.span[0] : row.span[1] + 1]) == answer and len(row.window) <= 12


def test_any_step_can_be_resumed_and_batches_are_bucketed(monkeypatch):
    monkeypatch.setattr(batches_module, "POOL", 3)
    corpus, _ = corpus_of(numbered(30, 10))

    def steps(first, seed=0):
        batches = Batches(corpus, TOKENIZER, batch_size=4, window=99, overlap=0, negatives=0.3, seed=seed)
        return [
            [(len(r.window), r.question[0], r.span) for r in batches.rows(step)] for step in range(first, 25)
        ]

    whole = steps(0)
    assert all(steps(first) == whole[first:] for first in range(1, 22))
    assert whole != steps(0, seed=1) and whole[:10] != whole[10:20]
    pool = sorted([row[0] for row in rows] for rows in whole[:3])
    assert list(itertools.chain(*pool)) == sorted(itertools.chain(*pool))


def test_each_pass_over_an_epoch_is_shuffled_afresh():
    dataset = Batches(corpus_of(numbered(9, 10))[0], TOKENIZER, batch_size=2, window=99, overlap=0).epochs()
    one, two = ([word for x, _, _ in dataset for word in x["question_words"][:, 0].numpy()] for _ in range(2))
    assert len(dataset) == 5 and len(set(one)) == 9 and one != two and sorted(one) == sorted(two)


def test_replicas_share_an_uneven_batch_through_weightless_rows():
    batches = Batches(corpus_of(numbered(3, 10))[0], TOKENIZER, batch_size=4, window=99, overlap=0)
    (_, whole, _), (_, left, left_weights) = next(iter(batches.dataset())), next(iter(batches.dataset(0, 2)))
    _, right, right_weights = next(iter(batches.dataset(0, 2, slice(1, 2))))
    np.testing.assert_array_equal([*left, right[0]], whole)
    assert [*left_weights, *right_weights] == [1, 1, 1, 0]


def test_whole_articles_are_held_out_whatever_the_order():
    examples = numbered(20, 10)
    held = held_out_articles(examples, 0.25)
    assert len({each.title for each in examples if article_of(each) in held}) == 1
    assert held_out_articles(examples[::-1], 0.25) == held and not held_out_articles(examples, 0.05)


def test_negatives_come_mostly_from_the_questions_own_article():
    corpus, _ = corpus_of(numbered(40, 10))
    batches = Batches(corpus, TOKENIZER, batch_size=200, window=99, overlap=0, negatives=4)

    def article(ids):
        return int(text(corpus, ids[:1])[1:].partition("w")[0]) % 4

    same = [article(row.question) == article(row.window) for row in batches.rows(0) if row.span[0] < 0]
    assert 0.8 < np.mean(same) < 1

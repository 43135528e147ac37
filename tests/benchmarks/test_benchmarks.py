"""That the benchmarks run and compare like with like. Their figures are not judged here."""

import pytest

from benchmarks import workload
from benchmarks.accuracy import scores
from benchmarks.documents import whole_articles
from benchmarks.speed import as_the_peers_cut_it
from data_pipeline.examples import Answer, Example
from data_pipeline.loading import read_examples
from data_pipeline.tokenizer import as_tensor, split
from tests.helpers import DEV, output_of


@pytest.mark.slow
def test_speed_ends_with_its_figures():
    figures = output_of("-m", "benchmarks.speed", "--model=mpcm", "--recipe=paper", f"--data_file={DEV}")[-1]
    assert all(figures[name] > 0 for name in ("train_per_s", "infer_per_s", "single_ms"))


def test_we_and_the_peers_train_on_the_same_lengths(public_data):
    examples = workload.sample(public_data / "squad-v1.1-dev.json.gz", workload.COUNT)
    theirs = sum((batch["c_words"] > 0).sum() for batch in workload.random_ids(examples, workload.BATCH))
    ours = len(split(as_tensor(as_the_peers_cut_it(each).context for each in examples)).words)
    assert ours == pytest.approx(theirs, rel=0.002)


def test_an_article_holds_each_of_its_paragraphs_once():
    examples = list(read_examples(DEV))
    [article] = whole_articles(examples, examples[:1])
    paragraphs = dict.fromkeys(each.context for each in examples if each.title == article.title)
    assert article.context.split("\n\n") == list(paragraphs) and len(paragraphs) > 1


def test_accuracy_scores_answers_and_their_confidence():
    examples = [Example(str(i), "", "", (Answer("Ada Lovelace", 0), Answer("Ada", 0))) for i in range(2)]
    result = scores(lambda pairs: {"answer": [b"Ada", b"Bob"], "score": [0.95, 0.05]}, examples)
    wanted = {"exact_match": 50, "f1": 50, "count": 2, "calibration_error": 0.05}
    assert result == pytest.approx(wanted | {"calibration_error_first_answer": 0.5})

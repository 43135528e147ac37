"""Each decoder against a search by brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import layers
from layers.base import MASKED

cases = given(
    seed=st.integers(0, 10**6), words=st.integers(1, 9), top_k=st.integers(1, 30), longest=st.integers(0, 10)
)


def decode(decoder, seed, words, top_k, longest):
    """Returns the decoder's spans on a padded row, and the start and end probabilities."""
    logits = np.random.default_rng(seed).standard_normal((2, words)).astype("float32")
    padded = np.pad(logits, [(0, 0), (0, 3)], constant_values=MASKED)[None]
    spans = zip(*(each[0].numpy() for each in decoder(padded, top_k, longest)), strict=True)
    return [span for span in spans if span[2] > 0], *(np.exp(logits) / np.exp(logits).sum(1, keepdims=True))


def assert_best(got, candidates, top_k, longest):
    allowed = [span for span in candidates if 0 <= span[1] - span[0] < (longest or 99) and span[2] > 0]
    wanted = sorted(allowed, key=lambda span: -span[2])[:top_k]
    assert [span[:2] for span in got] == [span[:2] for span in wanted]
    assert [span[2] for span in got] == pytest.approx([span[2] for span in wanted], rel=1e-4)


def enforced(start, end, longest):
    return np.array([p if 0 <= j - start.argmax() < (longest or 99) else 0 for j, p in enumerate(end)])


@cases
def test_best_span(seed, words, top_k, longest):
    got, start, end = decode(layers.BestSpan(), seed, words, top_k, longest)
    assert_best(got, [(i, j, start[i] * end[j]) for i in range(words) for j in range(words)], top_k, longest)


@cases
def test_independent_span(seed, words, top_k, longest):
    got, start, end = decode(layers.IndependentSpan(), seed, words, top_k, longest)
    assert_best(got, [(start.argmax(), end.argmax(), start.max() * end.max())], top_k, longest)


@cases
def test_enforced_span(seed, words, top_k, longest):
    got, start, end = decode(layers.EnforcedSpan(), seed, words, top_k, longest)
    end = enforced(start, end, longest)
    assert_best(got, [(start.argmax(), end.argmax(), start.max() * end.max())], top_k, longest)
    assert len(got) == 1


@cases
def test_rescored_span(seed, words, top_k, longest):
    decoder = layers.RescoredSpan(lengths=9)
    decoder.adapt([1, 1, 1, 2, 4, 30])
    prior = np.array([4, 2, 1, 2, 1, 1, 1, 1, 2]) / 15
    got, start, end = decode(decoder, seed, words, top_k, longest)
    end = enforced(start, end, longest)
    pairs = [(i, j) for i in np.argsort(-start)[:5] for j in np.argsort(-end)[:5]]
    assert_best(got, [(i, j, start[i] * end[j] * prior[j - i]) for i, j in pairs], top_k, longest)


def test_where_the_decoders_differ():
    logits = np.log([[[0.1, 0.4, 0.5], [0.5, 0.4, 0.1]]])

    def span(decoder):
        first, last, probability = (each[0, 0].numpy() for each in decoder(logits))
        return first, last, pytest.approx(probability, abs=1e-6)

    assert span(layers.BestSpan()) == (1, 1, 0.16)
    assert span(layers.EnforcedSpan()) == (2, 2, 0.05)
    assert span(layers.IndependentSpan())[2] == 0


def jointly(spans, longest):
    """From log-scores to probabilities, over the spans that are short enough."""
    spans = [(i, j, np.exp(score)) for i, j, score in spans if 0 <= j - i < (longest or 99)]
    return [(i, j, odds / sum(span[2] for span in spans)) for i, j, odds in spans]


@cases
def test_best_chunk(seed, words, top_k, longest):
    got, start, end = decode(layers.BestChunk(3), seed, words, top_k, longest)
    chunks = [(i, j, np.log(start[i] * end[j])) for i in range(words) for j in range(i, min(i + 3, words))]
    assert_best(got, jointly(chunks, longest), top_k, longest)


@cases
def test_max_sum_span(seed, words, top_k, longest):
    got, *_ = decode(layers.MaxSumSpan(), seed, words, top_k, longest)
    tags = np.random.default_rng(seed).standard_normal((2, words))[1]
    runs = [(i, j, tags[i : j + 1].sum()) for i in range(words) for j in range(i, words)]
    assert_best(got, jointly(runs, longest), top_k, longest)


def test_max_sum_span_keeps_to_real_words_however_low_the_tags():
    logits = np.full((1, 2, 2000), -40.0, "float32")
    logits[0, :, 1500:1502], logits[0, :, 1900:], logits[0, 0, 1500] = 5, MASKED, MASKED
    assert [int(each[0, 0]) for each in layers.MaxSumSpan()(logits, 1, 20)[:2]] == [1501, 1501]


@cases
def test_a_length_penalty(seed, words, top_k, longest):
    got, start, end = decode(layers.BestSpan(length_penalty=0.5), seed, words, top_k, longest)
    spans = [(i, j, start[i] * end[j] * np.exp(-0.5 * (j - i))) for i in range(words) for j in range(words)]
    assert_best(got, spans, top_k, longest)

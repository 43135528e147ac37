"""Each layer against its formula, written slowly on rows with no padding."""

import numpy as np
import pytest
import tensorflow as tf

import layers
from layers.span_loss import EVEN_ODDS
from tests.layers.helpers import CONTEXT_LENGTHS, assert_same_function, cosine, normal, randomize, rows, texts


def real(outputs):
    return [outputs[row, :length] for row, length in enumerate(CONTEXT_LENGTHS)]


def test_attention_flow():
    context, question, context_mask, question_mask = texts(4)
    similarity = layers.SimilarityMatrix()
    similarity(context, question)
    randomize(similarity)

    def fast():
        matrix = similarity(context, question)
        attended, _ = layers.ContextToQuestion()(matrix, question, question_mask)
        summary, _ = layers.QuestionToContext()(matrix, context, context_mask, question_mask)
        unpadded = [matrix[row, : len(c), : len(q)] for row, (c, q) in enumerate(rows(context, question))]
        return list(zip(unpadded, real(attended), summary[:, 0], strict=True))

    def slow():
        w = tf.reshape(similarity.kernel, [-1])
        for c, q in rows(context, question):
            s = tf.convert_to_tensor([[tf.reduce_sum(w * tf.concat([i, j, i * j], 0)) for j in q] for i in c])
            beta = tf.nn.softmax(tf.reduce_max(s, axis=1))
            yield s, tf.nn.softmax(s, axis=1) @ q, tf.reduce_sum(beta[:, None] * c, axis=0)

    assert_same_function(fast, lambda: list(slow()), [context, question, similarity.kernel])


@pytest.mark.parametrize("residual", [False, True])
def test_the_flow_and_its_folded_product(residual, monkeypatch):
    monkeypatch.setattr(layers.bilstm, "FUSED_WEIGHTS", 0)
    context, question, mask, _ = texts(6)
    alpha, summary = normal(3, 7, 4, seed=1), normal(3, 1, 6)
    stack = layers.RecurrentStack(2, residual=residual)
    stack.build((None, None, 24))
    randomize(stack)

    def fast():
        flow, times = layers.flow(context, question, alpha, alpha @ question, summary)
        return flow, stack(tf.zeros_like(flow), mask, product=times)

    def slow():
        attended = alpha @ question
        flow = tf.concat([context, attended, context * attended, context * summary], -1)
        return flow, stack(flow, mask)

    assert_same_function(fast, slow, [context, question, alpha, summary, *stack.trainable_weights])


@pytest.mark.parametrize("residual", [False, True])
def test_relevancy_filter(residual):
    context, question, _, question_mask = texts(4)
    layer = layers.RelevancyFilter(residual)

    def slow():
        return [
            tf.stack([p * (residual + tf.reduce_max([cosine(p, word) for word in q])) for p in c])
            for c, q in rows(context, question)
        ]

    assert_same_function(lambda: real(layer(context, question, question_mask)[0]), slow, [context, question])
    assert float(layer(-tf.ones((1, 1, 4)), tf.ones((1, 2, 4)), tf.sequence_mask([1], 2))[1][0, 0]) == -1


@pytest.mark.parametrize("strategies", [("full", "max", "mean"), ("mean", "full")])
def test_multi_perspective_matching(strategies):
    context, question, _, question_mask = texts(6)
    layer = layers.MultiPerspectiveMatching(2, strategies)
    layer(context, question, question_mask)

    def matches(word, q):
        for index, strategy in enumerate(strategies):
            for direction, (half, final) in enumerate([(slice(0, 3), -1), (slice(3, 6), 0)]):
                for w in tf.unstack(layer.kernel[index, direction]):
                    m = [cosine(w * word[half], w * each[half]) for each in q]
                    yield {"full": m[final], "max": tf.reduce_max(m), "mean": tf.reduce_mean(m)}[strategy]

    def slow():
        return [
            tf.convert_to_tensor([list(matches(word, q)) for word in c]) for c, q in rows(context, question)
        ]

    fast = lambda: real(layer(context, question, question_mask))  # noqa: E731
    assert_same_function(fast, slow, [context, question, layer.kernel])


def test_question_hint():
    context, question, _, question_mask = texts(4)
    layer, cosines = layers.QuestionHint(), normal(3, 7, 4, seed=1)
    layer(cosines, question, question_mask)
    randomize(layer)

    def slow():
        for likeness, (c, q) in zip(cosines, rows(context, question), strict=True):
            asked = tf.nn.softmax(tf.reduce_sum(q * layer.pooling, 1))[None] @ q @ layer.pooled.value
            yield 0.3 * (tf.nn.relu(likeness[: len(c), : len(q)]) ** 2 @ q @ layer.aligned.value + asked)

    fast = lambda: real(layer(cosines, question, question_mask))  # noqa: E731
    assert_same_function(fast, lambda: list(slow()), [cosines, question, *layer.weights])


def test_self_attention():
    context, question, mask, _ = texts(6)
    layer = layers.SelfAttention(4)
    layer(context, mask)

    def slow():
        query, key, value, merge = (weight.value for weight in layer.weights)
        return [
            tf.nn.softmax((c @ query) @ tf.transpose(c @ key) / 2) @ (c @ value) @ merge
            for c, _ in rows(context, question)
        ]

    assert_same_function(lambda: real(layer(context, mask)), slow, [context, *layer.weights])


def test_span_head():
    context, question, *masks = texts(4)
    layer = layers.SpanHead(hidden_units=3, ask_question=True)
    layer(context, question, *masks)
    randomize(layer)

    def slow():
        for c, q in rows(context, question):
            pooled = tf.nn.softmax(tf.reduce_sum(q * layer.pooling, 1))[None] @ q / 3**0.5
            vectors = layer.kernel + tf.reshape(pooled @ layer.question_kernel.value, (2, 3))
            yield tf.tanh(c @ layer.hidden.kernel.value + layer.hidden.bias) @ tf.transpose(vectors)

    fast = lambda: real(tf.transpose(layer(context, question, *masks), (0, 2, 1)))  # noqa: E731
    assert_same_function(fast, lambda: list(slow()), [context, question, *layer.weights])


def test_character_cnn():
    layer = layers.CharacterCNN(4, kernel_size=3, character_width=2, alphabet=9)
    randomize(layer)
    words = [[1, 2, 3, 4, 5], [6], [7, 8]]

    def slow(word):
        embedded = tf.pad(tf.gather(layer.table, word), [[1, 1], [0, 0]])
        windows = [
            tf.einsum("kc,kcf->f", embedded[at : at + 3], layer.kernel.value) for at in range(len(word))
        ]
        return tf.nn.relu(tf.reduce_max(windows, axis=0) + layer.bias)

    padded = tf.ragged.constant(words).to_tensor(shape=(3, 8))
    assert_same_function(
        lambda: layer(padded), lambda: tf.stack([slow(word) for word in words]), layer.weights
    )


@pytest.mark.parametrize("normalize", [False, True])
def test_word_embedding(normalize):
    layer = layers.WordEmbedding(6, 4, normalize)
    randomize(layer)
    table = layer.table.numpy()
    wanted = np.array([table[3], (table[2] + table[5] + table[2]) / 3**0.5])
    if normalize:
        wanted /= np.sqrt((wanted**2).mean(axis=1, keepdims=True))
    got = layer(np.array([[[3, 0, 0], [2, 5, 2], [0, 0, 0]]]))
    np.testing.assert_allclose(got[0], [*wanted, np.zeros(4)], atol=1e-6)
    assert not layer.trainable_weights


def test_span_loss():
    logits, spans = normal(2, 2, 5), np.array([[1, 3], [-1, -1]])
    start, end = np.exp(logits.numpy()).transpose(1, 0, 2)
    in_row = start[0, 1] * end[0, 3] / (start[0].sum() * end[0].sum())
    odds = start.sum(1) * end.sum(1) / np.exp(EVEN_ODDS)
    plain, full = (layers.SpanLoss(no_answer, reduction=None)(spans, logits) for no_answer in (False, True))
    np.testing.assert_allclose(plain, [-np.log(in_row), 0], rtol=1e-5)
    np.testing.assert_allclose(
        full, -np.log([in_row * odds[0] / (1 + odds[0]), 1 / (1 + odds[1])]), rtol=1e-4
    )


@pytest.mark.parametrize("shared", [False, True])
def test_dropout(shared):
    layer, ones = layers.SequenceDropout(0.25, shared), tf.ones((8, 9, 200))
    dropped = layer(ones, training=True).numpy()
    assert np.unique(dropped) == pytest.approx([0, 4 / 3]) and dropped.mean() == pytest.approx(1, abs=0.06)
    assert (dropped == dropped[:, :1]).all() == shared
    np.testing.assert_array_equal(layer(ones), ones)


def test_the_chunk_head_and_its_loss():
    context, question, *masks = texts(4)
    head, spans = layers.ChunkHead(), np.array([[2, 3], [0, 0], [-1, -1]])
    head(context, question, *masks)
    randomize(head)

    def slow():
        w = tf.concat([head.kernel[0, :2], head.kernel[1, 2:]], 0)
        for (c, _), span in zip(rows(context, question), spans[:2], strict=False):
            chunks = [(i, j) for i in range(len(c)) for j in range(i, min(i + 2, len(c)))]
            scores = [tf.reduce_sum(w * tf.concat([c[i, :2], c[j, 2:]], 0)) for i, j in chunks]
            yield -tf.nn.log_softmax(scores)[chunks.index(tuple(span))]
        yield tf.zeros([])

    fast = lambda: layers.ChunkLoss(longest=2, reduction=None)(spans, head(context, question, *masks))  # noqa: E731
    assert_same_function(fast, lambda: tf.stack(list(slow())), [context, head.kernel])


def test_the_tag_head_and_its_loss():
    context, question, *masks = texts(4)
    head, spans = layers.TagHead(), np.array([[2, 4], [0, 0], [-1, -1]])
    head(context, question, *masks)
    randomize(head)

    def slow():
        for (c, _), (start, last) in zip(rows(context, question), spans, strict=True):
            p = tf.sigmoid(tf.reduce_sum(c * head.kernel[1], 1) + head.bias)
            yield -sum(tf.math.log(p[i] if start <= i <= last else 1 - p[i]) for i in range(len(c)))

    fast = lambda: layers.TagLoss(reduction=None)(spans, head(context, question, *masks))  # noqa: E731
    assert_same_function(fast, lambda: tf.stack(list(slow())), [context, *head.weights])


@pytest.mark.parametrize("kind", [layers.SpanLoss, layers.ChunkLoss, layers.TagLoss])
def test_soft_labels_give_the_expected_loss(kind):
    loss, logits, spans = kind(no_answer=True), normal(1, 2, 5), np.array([[[0, 2]], [[1, 4]]])
    soft = 0.25 * np.eye(5)[spans[0]] + 0.75 * np.eye(5)[spans[1]]
    np.testing.assert_allclose(
        loss(soft, logits), 0.25 * loss(spans[0], logits) + 0.75 * loss(spans[1], logits), rtol=1e-5
    )

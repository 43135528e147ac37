import numpy as np
import tensorflow as tf

CONTEXT_LENGTHS, QUESTION_LENGTHS = [7, 3, 1], [2, 4, 1]


def normal(*shape, seed=0):
    return tf.constant(np.random.default_rng([seed, *shape]).standard_normal(shape), tf.float32)


def texts(width):
    """A context and a question whose padding holds noise, and their masks."""
    masks = tf.sequence_mask(CONTEXT_LENGTHS), tf.sequence_mask(QUESTION_LENGTHS)
    return normal(3, 7, width), normal(3, 4, width), *masks


def rows(context, question):
    """Each row of `texts`, without its padding."""
    lengths = zip(CONTEXT_LENGTHS, QUESTION_LENGTHS, strict=True)
    return [(context[row, :n], question[row, :m]) for row, (n, m) in enumerate(lengths)]


def cosine(left, right):
    return tf.reduce_sum(left * right) / (tf.norm(left) * tf.norm(right))


def randomize(layer):
    for seed, weight in enumerate(layer.weights):
        weight.assign(normal(*weight.shape, seed=seed + 1) * 0.5)


def assert_same_function(fast, slow, sources):
    """`fast` and `slow` give the same tensors, and the same gradients of a random mix of them."""
    sources = [getattr(source, "value", source) if hasattr(source, "path") else source for source in sources]
    results = []
    for function in (fast, slow):
        with tf.GradientTape() as tape:
            tape.watch(sources)
            outputs = tf.nest.flatten(function())
            total = sum(tf.reduce_sum(each * normal(*each.shape, seed=i)) for i, each in enumerate(outputs))
        results.append([*outputs, *map(tf.convert_to_tensor, tape.gradient(total, sources))])
    for got, wanted in zip(*results, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=2e-5)

"""How much each window has to do with a question, by the words that they share."""

import tensorflow as tf

from data_pipeline.tokenizer import fold, stems
from data_pipeline.windows import expand

# BM25's usual saturation of term counts. Windows are of one length, so there is no term for length.
SATURATION = 1.2


def bm25(
    words: tf.Tensor,
    firsts: tf.Tensor,
    lengths: tf.Tensor,
    question_words: tf.Tensor,
    question_splits: tf.Tensor,
    question: tf.Tensor,
    window: tf.Tensor,
) -> tf.Tensor:
    """The BM25 score of each pair of a `question` and a `window`, in time linear in the text.

    Window w is `words[firsts[w] : firsts[w] + lengths[w]]`, and question q is `question_words[splits[q] :
    splits[q + 1]]`. Words are compared by their stems, and a stem's rarity is counted among the windows
    that its own question is paired with.
    """

    def key(window: tf.Tensor, stem: tf.Tensor) -> tf.Tensor:
        return tf.cast(window, tf.int64) * 2**32 + tf.cast(stem, tf.int64)

    holder, place = expand(lengths)
    present = key(holder, stems(fold(tf.gather(words, tf.gather(firsts, holder) + place))))
    pair, place = expand(tf.gather(question_splits[1:] - question_splits[:-1], question))
    term = tf.gather(question_splits, tf.gather(question, pair)) + place
    wanted = key(tf.gather(window, pair), tf.gather(stems(fold(question_words)), term))

    distinct, index = tf.unique(tf.concat([present, wanted], 0))
    ones = tf.ones_like(present, tf.float32)
    counts = tf.math.unsorted_segment_sum(ones, index[: tf.size(present)], tf.size(distinct))
    count = tf.gather(counts, index[tf.size(present) :])

    with_term, windows = (
        tf.gather(tf.math.unsorted_segment_sum(each, term, tf.size(question_words)), term)
        for each in (tf.minimum(count, 1), tf.ones_like(count))
    )
    rarity = tf.math.log1p((windows - with_term + 0.5) / (with_term + 0.5))
    score = rarity * count * (SATURATION + 1) / (count + SATURATION)
    return tf.math.unsorted_segment_sum(score, pair, tf.size(question))

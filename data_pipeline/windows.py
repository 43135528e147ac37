"""Cuts long contexts into overlapping windows, for training and for answering alike."""

from typing import NamedTuple

import tensorflow as tf


class Windows(NamedTuple):
    """One entry for each window. Places count words from the start of the window's own text.

    The overlap between two windows is divided between them, so each word is *owned* by exactly one window.
    A window proposes only the answers that start at a word that it owns.
    """

    text: tf.Tensor
    first: tf.Tensor
    length: tf.Tensor
    first_owned: tf.Tensor
    end_owned: tf.Tensor  # exclusive


def expand(counts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """For counts [2, 0, 1], returns each item's group [0, 0, 2] and its rank in the group [0, 1, 0]."""
    ends = tf.cumsum(counts)
    items = tf.range(tf.reduce_sum(counts))
    group = tf.searchsorted(ends, items, side="right")
    return group, items - tf.gather(ends - counts, group)


def plan_windows(lengths: tf.Tensor, size: int, overlap: int) -> Windows:
    """The fewest windows of at most `size` words that cover texts of these `lengths`. An empty text has none.

    The windows of one text are equally long, to within a word, so that none is a short remnant.
    """
    counts = tf.where(lengths > 0, tf.maximum(-((overlap - lengths) // (size - overlap)), 1), 0)
    text, rank = expand(counts)
    count, total = tf.gather(counts, text), tf.gather(lengths, text)
    stride, spare = (total - overlap) // count, (total - overlap) % count
    first, following = (index * stride + tf.minimum(index, spare) for index in (rank, rank + 1))
    # An answer runs to the right of its start, so the larger share of the overlap goes to that side.
    margin = overlap // 3
    return Windows(
        text=text,
        first=first,
        length=following + overlap - first,
        first_owned=tf.where(rank == 0, 0, first + margin),
        end_owned=tf.where(rank == count - 1, total, following + margin),
    )


def padded(words: tf.Tensor, firsts: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """Runs of `words`, one a row, padded with "" to the longest."""
    offsets = tf.range(tf.reduce_max(lengths))
    real = offsets < lengths[:, None]
    return tf.where(real, tf.gather(words, tf.where(real, firsts[:, None] + offsets, 0)), "")

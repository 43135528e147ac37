"""Frozen word vectors."""

from typing import Any

from keras import ops

from layers.base import Layer, Shape, Tensor, register, take, unit


@register
class WordEmbedding(Layer):
    """A word's vector is the sum of its pieces' vectors over the root of their count.

    A GloVe table is the case of one piece a word. The table is frozen: fill it with `table.assign`.

    Args:
        pieces: the rows of the table.
        width: its columns.
        normalize: whether to scale each word to a mean square of one.

    Call with piece ids `[..., pieces a word]`, where 0 is padding. Returns `[..., width]`.

    >>> tuple(WordEmbedding(10, 4)(np.array([[2, 3, 0], [5, 0, 0]])).shape)
    (2, 4)
    """

    def __init__(self, pieces: int, width: int, normalize: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.normalize = normalize
        self.table = self.add_weight((pieces, width), "zeros", trainable=False, autocast=False, name="table")

    def call(self, pieces: Tensor) -> Tensor:
        by_word = ops.reshape(ops.cast(pieces, "int32"), (-1, ops.shape(pieces)[-1]))
        # Most words have one piece, so only the real pieces are looked up.
        real = ops.nonzero(by_word)
        word, place = real[0], real[1]
        ids = take(ops.ravel(by_word), word * ops.shape(by_word)[1] + place)
        vectors = ops.segment_sum(take(self.table, ids), word, ops.shape(by_word)[0])
        if self.normalize:
            vectors = unit(vectors) * self.width**0.5
        else:
            count = ops.sum(ops.cast(by_word > 0, "float32"), axis=1, keepdims=True)
            vectors = vectors * ops.rsqrt(ops.maximum(count, 1.0))
        return ops.reshape(ops.cast(vectors, self.compute_dtype), (*ops.shape(pieces)[:-1], self.width))

    def compute_output_shape(self, pieces_shape: Shape) -> Shape:
        return (*pieces_shape[:-1], self.width)

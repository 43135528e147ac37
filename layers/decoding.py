"""The ways from a head's logits to spans."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from layers.base import MASKED, Layer, Tensor, mask_logits, register, take


class SpanDecoder(Layer):
    """Ranks spans. A subclass says which spans are candidates, and what each scores.

    Args:
        length_penalty: what each word after the first takes from a span's log-probability.

    Call with `logits` `[batch, 2, context]`, the number of spans wanted, `top_k`, and the most words in a
    span, `max_length`, where 0 means no limit. Returns each span's first word, its last word and its
    probability, best first, each `[batch, at most top_k]`. A probability of 0 marks a place with no span.

    >>> first, last, probability = BestSpan()(np.array([[[0.0, 9, 0], [9, 0, 8]]]))
    >>> int(first[0, 0]), int(last[0, 0])
    (1, 2)
    """

    joint = False  # whether one softmax runs over the candidates, in place of one for each end

    def __init__(self, length_penalty: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32"} | kwargs)
        self.length_penalty = length_penalty
        self._allow_non_tensor_positional_args = True

    def call(
        self, logits: Tensor, top_k: Tensor = 1, max_length: Tensor = 0
    ) -> tuple[Tensor, Tensor, Tensor]:
        batch, _, words = ops.shape(logits)
        longest = ops.where(ops.greater(max_length, 0), ops.minimum(max_length, words), words)
        first, last, scores = self.candidates(*self.boundaries(logits), longest)
        scores = mask_logits(scores, (last >= first) & (last - first < longest) & (last < words))
        if self.joint:
            scores = scores - ops.logsumexp(scores, axis=(1, 2), keepdims=True)
        if self.length_penalty:
            scores = scores - self.length_penalty * ops.cast(ops.maximum(last - first, 0), scores.dtype)
        count = ops.shape(scores)[1] * ops.shape(scores)[2]
        best, places = ops.top_k(ops.reshape(scores, (batch, count)), ops.minimum(top_k, count))
        places = places + ops.arange(batch)[:, None] * count
        first, last = (take(ops.ravel(ops.broadcast_to(x, ops.shape(scores))), places) for x in (first, last))
        # A real span stays above zero, however unlikely it is.
        return first, last, ops.where(best > MASKED / 2, ops.exp(ops.maximum(best, -80.0)), 0.0)

    def boundaries(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """What each word adds to a span's log-score as its start, and as its end."""
        return ops.unstack(ops.log_softmax(logits), 2, axis=1)

    def candidates(self, start: Tensor, end: Tensor, longest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From log-probabilities to first words, last words and log-scores, `[batch, starts, ends]`."""
        raise NotImplementedError


@register
class BestSpan(SpanDecoder):
    """BiDAF's decoder: the best p(start) · p(end) over every start ≤ end."""

    def candidates(self, start: Tensor, end: Tensor, longest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        words = ops.shape(start)[1]
        first = ops.arange(words)[:, None]
        last = first + ops.arange(longest, dtype="int32")
        return first, last, start[..., None] + take(end, ops.minimum(last, words - 1), axis=1)


@register
class BestChunk(BestSpan):
    """For a `ChunkHead`: the best of one softmax over the spans of at most `longest` words."""

    joint = True

    def __init__(self, longest: int = 15, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.longest = longest

    def candidates(self, start: Tensor, end: Tensor, longest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return super().candidates(start, end, ops.minimum(longest, self.longest))


@register
class MaxSumSpan(BestSpan):
    """For a `TagHead`: the run of words whose tags have the largest sum, which is the likeliest tagging.

    A run's sum is the running total at its end less the total before its start.
    """

    joint = True

    def boundaries(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        may_start, real = ops.unstack(logits > MASKED / 2, 2, axis=1)
        tags = ops.where(real, logits[:, 1], 0)
        total = ops.cumsum(tags, axis=1)
        return ops.where(may_start, tags - total, -1e9), ops.where(real, total, -1e9)


@register
class IndependentSpan(SpanDecoder):
    """The likeliest start and the likeliest end, each on its own. If the end comes first there is no span."""

    def candidates(self, start: Tensor, end: Tensor, longest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return _pairs(start, end, 1)


@register
class EnforcedSpan(SpanDecoder):
    """MPCM's enforcement: the likeliest start, and then the likeliest end that is not before it."""

    def candidates(self, start: Tensor, end: Tensor, longest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return _pairs(start, _enforce(start, end, longest), 1)


@register
class RescoredSpan(SpanDecoder):
    """MPCM's decoder: enforcement, then p(start) · p(end) · p(length) over the likeliest starts and ends.

    Args:
        beam: how many starts, and how many ends.
        lengths: how many lengths the prior tells apart. It is uniform until `adapt` is called.
    """

    def __init__(self, beam: int = 5, lengths: int = 300, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.beam = beam
        self.counts = self.add_weight((lengths,), "zeros", trainable=False, name="length_counts")

    def adapt(self, lengths: Sequence[int] | np.ndarray) -> None:
        """Sets the prior from the lengths, in words, of the training answers."""
        size = self.counts.shape[0]
        self.counts.assign(np.bincount(np.minimum(lengths, size) - 1, minlength=size).astype("float32"))

    def candidates(self, start: Tensor, end: Tensor, longest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        first, last, scores = _pairs(start, _enforce(start, end, longest), self.beam)
        smoothed = self.counts + 1
        prior = ops.log(smoothed / ops.sum(smoothed))
        return first, last, scores + take(prior, ops.clip(last - first, 0, self.counts.shape[0] - 1))


def _enforce(start: Tensor, end: Tensor, longest: Tensor) -> Tensor:
    distance = ops.arange(ops.shape(end)[1]) - ops.argmax(start, axis=1)[:, None]
    return mask_logits(end, (distance >= 0) & (distance < longest))


def _pairs(start: Tensor, end: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor]:
    beam = ops.minimum(beam, ops.shape(start)[1])
    (start, first), (end, last) = ops.top_k(start, beam), ops.top_k(end, beam)
    return first[:, :, None], last[:, None], start[:, :, None] + end[:, None]

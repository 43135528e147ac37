"""The output layer that the settings name, and the loss and the decoder that go with it."""

from typing import Any

import layers
from models.settings import Architecture

_HEADS = {"boundaries": layers.SpanHead, "chunks": layers.ChunkHead, "tags": layers.TagHead}
_DECODERS = {
    "best": layers.BestSpan,
    "independent": layers.IndependentSpan,
    "enforced": layers.EnforcedSpan,
    "rescored": layers.RescoredSpan,
}


def make_head(a: Architecture) -> layers.SpanHead:
    return _HEADS[a.head](
        a.head_hidden_size, a.head_asks_question, a.modeling_dropout, a.shared_dropout, name="head"
    )


def make_loss(a: Architecture) -> layers.SpanLoss:
    if a.head == "chunks":
        return layers.ChunkLoss(a.no_answer, a.chunk_size)
    return (layers.TagLoss if a.head == "tags" else layers.SpanLoss)(a.no_answer)


def make_decoder(a: Architecture) -> layers.SpanDecoder:
    options: dict[str, Any] = {"length_penalty": a.length_penalty, "name": "decoder"}
    if a.head == "chunks":
        return layers.BestChunk(a.chunk_size, **options)
    return (layers.MaxSumSpan if a.head == "tags" else _DECODERS[a.decoder])(**options)

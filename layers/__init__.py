"""Keras layers for span extraction: tensors in, tensors out.

Shapes are named `[batch, context, question, width]`. A mask is boolean, true at real words, and the padding
comes after them. What a layer gives at a real word never depends on the padding.
"""

from layers.attention_flow import ContextToQuestion, QuestionToContext, SimilarityMatrix, flow
from layers.bigru import BiGRU
from layers.bilstm import BiLSTM
from layers.character_cnn import CharacterCNN
from layers.decoding import (
    BestChunk,
    BestSpan,
    EnforcedSpan,
    IndependentSpan,
    MaxSumSpan,
    RescoredSpan,
    SpanDecoder,
)
from layers.dropout import SequenceDropout
from layers.matching import MultiPerspectiveMatching
from layers.question_hint import QuestionHint
from layers.relevancy import RelevancyFilter
from layers.self_attention import SelfAttention
from layers.span_head import ChunkHead, SpanHead, TagHead
from layers.span_loss import ChunkLoss, SpanLoss, TagLoss
from layers.stack import RecurrentStack
from layers.text_embedding import TextEmbedding
from layers.word_embedding import WordEmbedding

__all__ = [
    "BestChunk",
    "BestSpan",
    "BiGRU",
    "BiLSTM",
    "CharacterCNN",
    "ChunkHead",
    "ChunkLoss",
    "ContextToQuestion",
    "EnforcedSpan",
    "IndependentSpan",
    "MaxSumSpan",
    "MultiPerspectiveMatching",
    "QuestionHint",
    "QuestionToContext",
    "RecurrentStack",
    "RelevancyFilter",
    "RescoredSpan",
    "SelfAttention",
    "SequenceDropout",
    "SimilarityMatrix",
    "SpanDecoder",
    "SpanHead",
    "SpanLoss",
    "TagHead",
    "TagLoss",
    "TextEmbedding",
    "WordEmbedding",
    "flow",
]

"""The one tokenizer. It is made of graph ops, so training, evaluation and serving all run the same code."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import tensorflow as tf
import tensorflow_text as text

# A word is a run of letters and digits. Any other sign is a word by itself, as is each character of the
# scripts that are written without spaces. Accents stay with what they follow.
_SPACE, _ACCENT = r"[\s\pZ\pC]", r"\pM"
_SIGN = r"[^\pL\pN\pM]|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_SHAPES = (r"\p{Lu}.*", r"\p{Lu}{2,}", r".*\pN.*", r"[0-9]{4}", r"[^\pL\pN].*")

# Only this much of a word is described to the model. Its place in the text is always exact.
PIECES_A_WORD, CHARACTERS_A_WORD, STEM_BYTES = 8, 16, 5


class Words(NamedTuple):
    """The words of several texts, end to end."""

    words: tf.Tensor  # [words] strings
    splits: tf.Tensor  # [texts + 1], where each text's words begin
    starts: tf.Tensor  # [words], in code points from the start of the word's own text
    ends: tf.Tensor  # [words], exclusive
    joined: tf.Tensor  # all the texts as one string, with a space after each
    byte_starts: tf.Tensor  # [words], in `joined`
    byte_ends: tf.Tensor

    @property
    def lengths(self) -> tf.Tensor:
        return self.splits[1:] - self.splits[:-1]

    def between(self, first: tf.Tensor, last: tf.Tensor) -> tf.Tensor:
        """The text from each `first` word to each `last` word, as it was written."""
        start = tf.gather(self.byte_starts, first)
        return tf.strings.substr(self.joined[None], start, tf.gather(self.byte_ends, last) - start)


def as_tensor(texts: Iterable[str]) -> tf.Tensor:
    """Python strings as UTF-8. A lone surrogate becomes one "?", so that offsets still hold."""
    return tf.constant([each.encode(errors="replace") for each in texts], tf.string)


def split(texts: tf.Tensor) -> Words:
    """Splits `string[texts]` into words. Bytes that are not UTF-8 become U+FFFD first."""
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") + " "
    joined = tf.strings.reduce_join(texts)
    code_points, offsets = tf.strings.unicode_decode_with_offsets(joined, "UTF-8")

    # Only the distinct characters meet a regular expression, which is the slow part.
    distinct, index = tf.unique(code_points)
    characters = tf.strings.unicode_encode(distinct[:, None], "UTF-8")
    space, accent, sign = (tf.strings.regex_full_match(characters, each) for each in (_SPACE, _ACCENT, _SIGN))

    # An edge is where a word or a space begins: at any character but an attached accent or a further letter.
    places = _where(~tf.gather(accent, index) | tf.roll(tf.gather(space, index), 1, 0))
    letter = tf.gather(~space & ~sign, tf.gather(index, places))
    edges = tf.gather(places, _where(~(letter & tf.roll(letter, 1, 0))))
    at_words = _where(tf.gather(~space, tf.gather(index, edges)))
    starts, ends = tf.gather(edges, at_words), tf.gather(edges, at_words + 1)
    byte_starts, byte_ends = (tf.cast(tf.gather(offsets, each), tf.int32) for each in (starts, ends))

    text_starts = tf.cumsum(tf.pad(tf.strings.length(texts, "UTF8_CHAR"), [[1, 0]]))
    own_start = tf.gather(text_starts, tf.searchsorted(text_starts, starts, "right") - 1)
    words = tf.strings.substr(joined[None], byte_starts, byte_ends - byte_starts)
    splits = tf.searchsorted(starts, text_starts)
    return Words(words, splits, starts - own_start, ends - own_start, joined, byte_starts, byte_ends)


def fold(words: tf.Tensor) -> tf.Tensor:
    """The words in lower case and without accents. One that is nothing but accents stays as it is."""
    folded = _normalizer().normalize(words)
    return tf.where(folded == "", words, folded)


def stems(folded: tf.Tensor) -> tf.Tensor:
    """An id for each folded word that its inflections mostly share: the hash of how it begins."""
    return _hash(tf.strings.substr(folded, 0, STEM_BYTES), tf.int32)


@functools.cache
def _normalizer() -> text.FastBertNormalizer:
    """It carries its tables with it, so a server needs no Unicode data of its own."""
    with tf.init_scope():  # it outlives whichever graph asks for it first
        return text.FastBertNormalizer(lower_case_nfd_strip_accents=True)


class Tokenizer:
    """Describes words to a model, by their pieces in a vocabulary and by their spelling.

    Args:
        pieces: the vocabulary, as `WordVectors.pieces`.
        lowercase: whether it holds only lower-case words without accents.
    """

    def __init__(self, pieces: Sequence[str], lowercase: bool) -> None:
        self.pieces = tuple(pieces)
        self.lowercase = lowercase
        self._wordpiece = text.FastWordpieceTokenizer(
            list(pieces), no_pretokenization=True, token_out_type=tf.int32
        )

    def encode(self, question: tf.Tensor, context: tf.Tensor) -> dict[str, tf.Tensor]:
        """Turns words, `string[batch, words]` padded with "", into a model's inputs.

        The keys are `question_` and `context_` followed by each of these, which are zero at the padding:
        `words`, `forms` and `stems` `[batch, words]`, ids of the word as written, in lower case and cut
        short; `pieces` and `characters` `[batch, words, ids]`; and `shapes` `[batch, words, 5]`, flags for a
        capital, all capitals, digits, four digits and a sign.
        """
        both = tf.concat([question, context], axis=1)
        distinct, index = tf.unique(tf.reshape(both, [-1]))
        index = tf.reshape(index, tf.shape(both))
        sides = {"question": index[:, : tf.shape(question)[1]], "context": index[:, tf.shape(question)[1] :]}
        features = self._describe(distinct).items()
        return {
            f"{side}_{name}": tf.gather(value, at) for side, at in sides.items() for name, value in features
        }

    def _describe(self, words: tf.Tensor) -> dict[str, tf.Tensor]:
        folded = fold(words)
        pieces = self._wordpiece.tokenize(folded if self.lowercase else words)
        characters = tf.strings.unicode_decode(words, "UTF-8").to_tensor(shape=[None, CHARACTERS_A_WORD])
        shapes = [tf.strings.regex_full_match(words, shape) for shape in _SHAPES]
        return {
            "words": _hash(words, tf.int64),
            "forms": _hash(folded, tf.int32),
            "stems": stems(folded),
            "pieces": pieces.to_tensor(shape=[None, PIECES_A_WORD]),
            "characters": tf.minimum(characters, 255),
            "shapes": tf.cast(tf.stack(shapes, axis=1), tf.float32),
        }


def _where(flags: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(flags), [-1]), tf.int32)


def _hash(words: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """A positive id for each word, and 0 for ""."""
    return tf.cast(
        tf.where(
            words == "", tf.constant(0, tf.int64), 1 + tf.strings.to_hash_bucket_fast(words, dtype.max - 1)
        ),
        dtype,
    )

"""Every setting of a model, of how it reads and of how it is trained. Each is a flag of `models.train`."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from data_pipeline.errors import InputError
from models import limits


def _setting(default: Any, about: str, choices: tuple = (), low: float = 0, high: float = math.inf) -> Any:
    return dataclasses.field(
        default=default, metadata={"about": about, "choices": choices, "range": (low, high)}
    )


_BLOCKS = ("lstm", "gru", "attention", "dense")


def _share(default: float, about: str) -> Any:
    return _setting(default, about, high=0.9999)


@dataclasses.dataclass(frozen=True)
class _Checked:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value: Any = getattr(self, field.name)
            choices, (low, high) = field.metadata["choices"], field.metadata["range"]
            kind: Any = type(field.default)
            if kind is tuple and type(value) is list:
                object.__setattr__(self, field.name, value := tuple(value))
            if not isinstance(value, (int, float) if kind is float else kind):
                raise InputError(f"{field.name} must be of type {kind.__name__}, not {value!r}")
            if choices and not (
                value and set(value if isinstance(value, tuple) else (value,)) <= set(choices)
            ):
                many = "some" if kind is tuple else "one"
                raise InputError(f"{field.name} must be {many} of {', '.join(choices)}, not {value!r}")
            if kind in (int, float) and not (low <= value <= high and math.isfinite(value)):
                bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"{field.name} must be {bounds}, not {value}")


@dataclasses.dataclass(frozen=True)
class Architecture(_Checked):
    """What the network is. A reader stores these, and the defaults are the tuned BiDAF's."""

    word_vectors: str = _setting(
        "sentence-transformers/all-MiniLM-L6-v2",
        "A Hugging Face model with word pieces, a GloVe name such as glove.6B.100d, or a vectors text file.",
    )
    vector_size: int = _setting(256, "Reduce wider word vectors to this size by PCA; 0 leaves them.")
    character_filters: int = _setting(0, "Width of the character CNN; 0 for none.")
    word_features: bool = _setting(
        True, "Add shape and match features, and project words to 2 × hidden_size."
    )
    question_hint: bool = _setting(True, "With word_features: tell each context word of the question.")
    hidden_size: int = _setting(64, "Width of each direction of an LSTM.", low=1)
    residual: bool = _setting(True, "Make each block residual, with RMS normalisation.")
    encoder_blocks: tuple[str, ...] = _setting(("lstm",), "Blocks that encode both texts.", _BLOCKS)
    modeling_blocks: tuple[str, ...] = _setting(
        ("lstm", "attention", "lstm"), "Blocks after the attention or matching layer.", _BLOCKS
    )
    shared_encoder: bool = _setting(True, "Encode the question and the context with the same weights.")
    attention: str = _setting(
        "bidirectional", "BiDAF: its own attention, or its baseline's.", ("bidirectional", "dot")
    )
    end_lstm: bool = _setting(False, "BiDAF: one more LSTM, from which the end is found.")
    head_sees_attention: bool = _setting(False, "BiDAF: give the head the attention layer's output too.")
    relevancy_filter: bool = _setting(True, "MPCM: scale each context word by its likeness to the question.")
    perspectives: int = _setting(16, "MPCM: perspectives for each matching and direction.", low=1)
    matchings: tuple[str, ...] = _setting(
        ("full", "max", "mean"), "MPCM: the strategies.", ("full", "max", "mean")
    )
    perspective_l2: float = _setting(0.0, "MPCM: L2 penalty on the perspective weights.")
    head: str = _setting(
        "boundaries", "What is scored: starts and ends, spans, or words.", ("boundaries", "chunks", "tags")
    )
    chunk_size: int = _setting(15, "With the chunks head: the most words in an answer.", low=1, high=2048)
    head_hidden_size: int = _setting(0, "Width of a hidden layer in the output network; 0 for none.")
    head_asks_question: bool = _setting(True, "Let the start and end vectors depend on the question.")
    no_answer: bool = _setting(True, "Learn whether a window holds the answer at all.")
    dropout: float = _share(0.15, "Dropout in the embedding and the encoder.")
    modeling_dropout: float = _share(0.15, "Dropout in the modelling blocks and the head.")
    shared_dropout: bool = _setting(True, "Use one dropout mask for all the words of a row.")

    decoder: str = _setting(
        "best",
        "With the boundaries head: how spans are chosen.",
        ("best", "independent", "enforced", "rescored"),
    )
    length_penalty: float = _setting(0.0, "What each further word takes from an answer's log-score.", high=5)
    score_exponent: float = _setting(1.0, "Scores are raised to this power; see calibrate.", low=0.1, high=3)
    score_people: float = _setting(
        1.0, "A score is the chance that any of this many people marks the span.", low=1, high=5
    )
    max_answer_len: int = _setting(17, "The most words in an answer, by default; 0 for no limit.")
    window: int = _setting(256, "The most words that the network reads at once.", low=2, high=2048)
    overlap: int = _setting(64, "Words that one window shares with the next.")
    context_cut: int = _setting(0, "As in the papers, read only this many words of a context; 0 reads all.")
    discard_cut: bool = _setting(False, "Train on no context that is cut, even if its answer survives.")
    question_cut: int = _setting(
        0, "Read only this many words of a question; 0 reads all.", high=limits.QUESTION_WORDS
    )
    relevance_weight: float = _setting(0.5, "Weight of a window's BM25 score beside the network's evidence.")
    max_windows: int = _setting(
        0, "Read this many windows for a question, the best by BM25, and near ties; 0 reads all."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.overlap >= self.window:
            raise InputError(f"overlap ({self.overlap}) must be smaller than window ({self.window})")
        if self.encoder_blocks[0] not in ("lstm", "gru"):
            raise InputError("encoder_blocks must begin with lstm or gru")
        if set(self.modeling_blocks) == {"attention"} and not self.residual:
            raise InputError("without residual, modeling_blocks needs more than attention")
        if self.head == "chunks" and self.head_sees_attention:
            raise InputError(
                "the chunks head reads only the LSTM's two halves, so head_sees_attention must be off"
            )

    def fitted_to(self, answer_lengths: np.ndarray, given: frozenset[str]) -> Self:
        """Makes room for 95% of the training answers, in the settings that the user has not `given`."""
        longest = int(np.percentile(answer_lengths, 95))
        if not self.max_answer_len or longest <= self.max_answer_len:
            return self
        # Two thirds of the overlap lie to the right of any word that may start an answer.
        overlap = max(self.overlap, min(longest * 3 // 2, self.window // 2))
        room: dict[str, Any] = {"max_answer_len": longest, "overlap": overlap}
        return dataclasses.replace(self, **{name: room[name] for name in room.keys() - given})


@dataclasses.dataclass(frozen=True)
class Training(_Checked):
    """How the network is fitted. The defaults are the tuned recipe's."""

    epochs: int = _setting(13, "Passes over the training data.", low=1)
    max_steps: int = _setting(0, "The length of the run in steps, in place of epochs; 0 goes by epochs.")
    batch_size: int = _setting(32, "Rows in a step, over all devices.", low=1)
    learning_rate: float = _setting(0.003, "The peak learning rate.", low=1e-12)
    schedule: str = _setting("cosine", "What follows the warm-up.", ("cosine", "constant"))
    warmup_steps: int = _setting(100, "Steps over which the rate rises; at most a tenth of the run.")
    beta_2: float = _share(0.98, "Adam's second-moment decay.")
    weight_decay: float = _setting(0.05, "AdamW's decay, on matrices only.")
    clip_norm: float = _setting(3.0, "The largest global norm of the gradient; 0 for no clipping.")
    average_decay: float = _share(
        0.999, "Decay of the weights' moving average, which is what is kept; 0 for none."
    )
    negatives: float = _setting(0.25, "With no_answer: rows that lack the answer, for each example.", high=10)
    crop: int = _setting(64, "The words that a row keeps around its answer in the early epochs; 0 for all.")
    whole_epochs: int = _setting(4, "The last epochs of the run, which are not cropped.", low=1)
    teacher_weight: float = _setting(
        0.5, "The share of a label that is the teacher's, if it has one.", high=1
    )
    teacher_temperature: float = _setting(2.0, "Flattens the teacher's labels.", low=0.1)
    calibrate: bool = _setting(
        True, "At the end, fit score_exponent and score_people to the held-out articles."
    )
    holdout: float = _setting(0.05, "The share of articles held out to choose the best epoch.", high=0.5)
    patience: int = _setting(0, "Stop after this many epochs without a better held-out F1; 0 never stops.")
    precision: str = _setting(
        "float32", "The Keras dtype policy.", ("float32", "mixed_bfloat16", "mixed_float16")
    )
    seed: int = _setting(0, "Seeds the weights, the order of the data and dropout.", high=2**31 - 1)

    def steps(self, steps_per_epoch: int) -> int:
        return self.max_steps or self.epochs * steps_per_epoch


def changed(stored: Architecture, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A reader's settings with changes. Its score_people was fitted to its exponent, and goes with that."""
    unfitted = {"score_people": Architecture.score_people} if "score_exponent" in changes else {}
    return dataclasses.asdict(stored) | unfitted | dict(changes)


def sort_settings(settings: Mapping[str, Any]) -> tuple[Architecture, Training]:
    """Checks settings that are given by name, and sorts them into their two kinds."""
    architecture, training = (
        {field.name for field in dataclasses.fields(kind)} for kind in (Architecture, Training)
    )
    if unknown := settings.keys() - architecture - training:
        raise InputError(f"unknown setting: {', '.join(sorted(unknown))}")
    return (
        Architecture(**{name: settings[name] for name in settings.keys() & architecture}),
        Training(**{name: settings[name] for name in settings.keys() & training}),
    )

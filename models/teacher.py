"""A Hugging Face extractive model, read for its soft labels. This is the only module that needs PyTorch."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from data_pipeline.errors import InputError
from data_pipeline.examples import SOFT_PLACES, Answer, Example, SoftLabels

WINDOW, LONGEST_ANSWER, BATCH = 384, 30, 8  # in the teacher's tokens, and in windows


class Verdict(NamedTuple):
    soft: SoftLabels | None
    answer: Answer | None  # None where the teacher finds that the context has no answer


class _Window(NamedTuple):
    offsets: np.ndarray  # [tokens, 2] in the context
    logits: np.ndarray  # [tokens, 2], start and end
    no_answer: float  # the score of the span that is only the first token, by SQuAD 2.0's convention


class Teacher:
    def __init__(self, name: str, precision: str = "float32") -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise InputError(f"a teacher needs {error.name}: pip install '.[teacher]' in the clone") from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model, loading = transformers.AutoModelForQuestionAnswering.from_pretrained(
                name, dtype=getattr(torch, precision), output_loading_info=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the teacher {name}: {str(error).splitlines()[0]}") from None
        if loading["missing_keys"]:
            raise InputError(f"{name} was not trained to answer: it lacks {min(loading['missing_keys'])}")
        if not self.tokenizer.is_fast:
            raise InputError(f"{name} cannot be a teacher: its tokenizer gives no offsets")
        self.model: Any = model
        self.model.to("cuda" if torch.cuda.is_available() else "cpu").eval().requires_grad_(False)
        self.window = min(WINDOW, self.tokenizer.model_max_length)
        self.tokenizer.padding_side = "right"

    def read(self, examples: Sequence[Example]) -> list[Verdict]:
        windows: list[list[_Window]] = [[] for _ in examples]
        for index, window in self._windows(examples):
            windows[index].append(window)
        return [_verdict(each.context, its) for each, its in zip(examples, windows, strict=True)]

    def _windows(self, examples: Sequence[Example]) -> Iterator[tuple[int, _Window]]:
        """Reads each context in overlapping windows, in batches of like lengths."""
        encoded = self.tokenizer(
            [self._cut(_valid(each.question).strip()) for each in examples],
            [_valid(each.context) for each in examples],
            truncation="only_second",
            max_length=self.window,
            stride=self.window // 3,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        order = np.argsort([len(ids) for ids in encoded["input_ids"]], kind="stable")
        for rows in np.array_split(order, math.ceil(len(order) / BATCH)):
            batch = {name: [encoded[name][row] for row in rows] for name in self.tokenizer.model_input_names}
            outputs = self.model(**self.tokenizer.pad(batch, return_tensors="pt").to(self.model.device))
            both = (each.float().cpu().numpy() for each in (outputs.start_logits, outputs.end_logits))
            for row, logits in zip(rows, np.stack(list(both), axis=-1), strict=True):
                offsets = np.array(encoded["offset_mapping"][row])
                in_context = np.array(encoded.sequence_ids(row)) == 1
                if len(kept := np.flatnonzero(in_context & (offsets[:, 1] > offsets[:, 0]))):
                    window = _Window(offsets[kept], logits[kept], float(logits[0].sum()))
                    yield encoded["overflow_to_sample_mapping"][row], window

    def _cut(self, question: str) -> str:
        """Leaves most of the window to the context."""
        offsets = self.tokenizer(question, add_special_tokens=False, return_offsets_mapping=True)
        rest = offsets["offset_mapping"][self.window // 4 :]
        return question[: rest[0][0]] if rest else question


def _valid(text: str) -> str:
    """A lone surrogate becomes one "?", so that offsets still hold."""
    return text.encode(errors="replace").decode()


def _verdict(context: str, windows: list[_Window]) -> Verdict:
    if not windows:
        return Verdict(None, None)
    offsets, logits = (np.concatenate(each) for each in list(zip(*windows, strict=True))[:2])
    soft = SoftLabels(*(_likeliest(offsets[:, side], logits[:, side]) for side in (0, 1)))
    score, start, end = max(map(_best_span, windows))
    answered = score > min(window.no_answer for window in windows)
    return Verdict(soft, Answer(context[start:end], start) if answered else None)


def _likeliest(offsets: np.ndarray, logits: np.ndarray) -> tuple[tuple[int, float], ...]:
    """The top of one softmax over all the windows. A place that two windows hold keeps its higher logit."""
    order = np.argsort(-logits, kind="stable")
    order = order[np.sort(np.unique(offsets[order], return_index=True)[1])]
    weights = np.exp(logits[order] - logits.max())
    best = zip(offsets[order[:SOFT_PLACES]].tolist(), weights / weights.sum(), strict=False)
    return tuple((offset, float(f"{probability:.3g}")) for offset, probability in best)


def _best_span(window: _Window) -> tuple[float, int, int]:
    scores = window.logits[:, :1] + window.logits[:, 1]
    allowed = np.triu(np.tril(np.ones(scores.shape, bool), LONGEST_ANSWER - 1))
    first, last = np.unravel_index(np.where(allowed, scores, -np.inf).argmax(), scores.shape)
    return float(scores[first, last]), int(window.offsets[first, 0]), int(window.offsets[last, 1])

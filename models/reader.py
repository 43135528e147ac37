"""Text in, answers out: the Python call."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import tensorflow as tf

from data_pipeline.errors import InputError
from data_pipeline.tokenizer import as_tensor
from models import limits, storage
from models.answering import Options, answer
from models.passages import OK
from models.recipes import MODELS, model_class
from models.settings import Architecture
from models.span_model import SpanModel

Answer = dict[str, Any]
Pair = tuple[str, str]

# One call of the graph takes about this much, which bounds its memory.
_PART_ROWS, _PART_CHARACTERS = 1024, 8_000_000


def load(reader: str | os.PathLike = "bidaf", **settings: Any) -> Reader:
    """Opens a bundled reader, "bidaf" or "mpcm", or a folder that training wrote.

    `settings` change how it reads, such as `window` or `max_windows`.
    """
    return Reader(storage.load_model(storage.find(reader), **settings))


class Reader:
    """Answers questions with a model. It sees the weights as they change, and threads can share it."""

    def __init__(self, model: SpanModel) -> None:
        self.model = model
        self._graphs: dict[tuple[Callable, Architecture], Any] = {}
        self._lock = threading.Lock()

    def __call__(
        self,
        question: str | Iterable[str] | Mapping | Iterable[Mapping] | None = None,
        context: str | Iterable[str] | None = None,
        *,
        top_k: int = 1,
        max_answer_len: int | None = None,
        handle_impossible_answer: bool = False,
    ) -> Any:
        """Finds the span of each context that answers its question.

        Give two strings, two lists, a list of questions and one context, or `{"question", "context"}` dicts.
        An answer is a dict of `answer`, `score`, `start` and `end`; a row that could not be read has "" and
        also a `status` that says why. With `top_k` over 1, a question gets a list of answers, best first.
        Several questions give a list with an entry for each.

        Args:
            top_k: the most answers to a question.
            max_answer_len: the most words in an answer; 0 for no limit. By default, the reader's own.
            handle_impossible_answer: whether to answer "" when the context more likely has no answer.
        """
        rows = self.stream(_pairs(question, context), top_k, max_answer_len, handle_impossible_answer)
        results = [answers[0] if top_k == 1 else answers for answers in rows]
        return results[0] if len(results) == 1 else results

    def stream(
        self,
        pairs: Iterable[Pair],
        top_k: int = 1,
        max_answer_len: int | None = None,
        handle_impossible_answer: bool = False,
    ) -> Iterator[list[Answer]]:
        """Yields the list of answers for each `(question, context)`, in order and in bounded memory."""
        options = self.options(top_k, max_answer_len, handle_impossible_answer)
        for part in _parts(pairs, min(_PART_ROWS, 64 * _PART_ROWS // top_k)):
            questions, contexts = zip(*part, strict=True)
            for answers in self._run(questions, contexts, range(len(part)), options):
                yield [{key: value for key, value in each.items() if key != "document"} for each in answers]

    def search(
        self,
        question: str,
        documents: Iterable[str],
        top_k: int = 5,
        max_answer_len: int | None = None,
        handle_impossible_answer: bool = False,
    ) -> list[Answer]:
        """The best answers in any of the documents, each with the index of its `document`.

        The scores are normalised over all the documents together. "No answer" has `None` for a document.
        """
        options = self.options(top_k, max_answer_len, handle_impossible_answer)
        documents = [documents] if isinstance(documents, str) else list(documents)
        for index, document in enumerate(documents):
            _check_texts(index, question, document)
            if len(document) > limits.CONTEXT_CHARACTERS:
                raise InputError(f"document {index} has over {limits.CONTEXT_CHARACTERS:,} characters")
        if sum(map(len, documents)) > limits.TOTAL_CHARACTERS:
            raise InputError(f"the documents have over {limits.TOTAL_CHARACTERS:,} characters in all")
        return self._run([question], documents, [0] * len(documents), options)[0] if documents else []

    def save(self, folder: str | os.PathLike) -> None:
        """Writes a reader folder, which `load` and every command can open. It must be new or empty."""
        path = Path(folder).expanduser()
        if type(self.model) not in map(model_class, MODELS):
            raise InputError("a reader folder holds no code, so save a model of your own as a .keras file")
        if path.exists() and (path.is_file() or any(path.iterdir())):
            raise InputError(f"{path} exists and is not empty")
        path.mkdir(parents=True, exist_ok=True)
        storage.save_model(self.model, path)

    def options(self, top_k: int, max_answer_len: int | None, handle_impossible_answer: bool) -> Options:
        """Checks the options of a call, and fills in the reader's defaults."""
        architecture = self.model.architecture
        max_answer_len = architecture.max_answer_len if max_answer_len is None else max_answer_len
        if not (isinstance(top_k, Integral) and 1 <= top_k <= limits.TOP_K):
            raise InputError(f"top_k must be a whole number from 1 to {limits.TOP_K}, not {top_k!r}")
        if not (isinstance(max_answer_len, Integral) and max_answer_len >= 0):
            raise InputError(f"max_answer_len must be a whole number, 0 or more, not {max_answer_len!r}")
        if handle_impossible_answer and not architecture.no_answer:
            raise InputError("handle_impossible_answer needs a reader that was trained with no_answer")
        return Options(
            int(top_k), min(int(max_answer_len), architecture.window), bool(handle_impossible_answer)
        )

    def _run(
        self, questions: Sequence[str], contexts: Sequence[str], rows: Iterable[int], options: Options
    ) -> list[list[Answer]]:
        """Puts `questions[rows[i]]` to `contexts[i]`. Equal contexts are split into words only once."""
        distinct: dict[str, int] = {}
        numbers = [distinct.setdefault(context, len(distinct)) for context in contexts]
        pairs = tf.constant(list(rows), tf.int32), tf.constant(numbers, tf.int32)
        result = self.traced(_trace)(
            as_tensor(questions), as_tensor(distinct), *pairs, Options(*map(tf.constant, options))
        )
        fields = (result[name].numpy().tolist() for name in ("status", "score", "start", "end", "document"))
        return [_answers(contexts, *row) for row in zip(*fields, strict=True)]

    def traced[Graph](self, trace: Callable[[SpanModel], Graph]) -> Graph:
        """What `trace` makes of the model, made once for each architecture, which `fit` may change."""
        key = trace, self.model.architecture
        with self._lock:
            if key not in self._graphs:
                self._graphs[key] = trace(self.model)
            return self._graphs[key]


def _trace(model: SpanModel) -> Any:
    strings, numbers = tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)
    options = (tf.TensorSpec([], kind) for kind in (tf.int32, tf.int32, tf.bool))
    function = tf.function(functools.partial(answer, model), autograph=False)
    return function.get_concrete_function(strings, strings, numbers, numbers, Options(*options))


def _answers(contexts: Sequence[str], status: bytes, *fields: list) -> list[Answer]:
    answers = [
        {
            "answer": contexts[i][start:end],
            "score": score,
            "start": start,
            "end": end,
            "document": i if end else None,
        }
        for score, start, end, i in zip(*fields, strict=True)
        if score > 0
    ]
    why = {} if status.decode() == OK else {"status": status.decode()}
    return answers or [{"answer": "", "score": 0.0, "start": 0, "end": 0, "document": None} | why]


def _pairs(question: Any, context: Any) -> Iterable[tuple[Any, Any]]:
    if not isinstance(question, Iterable) or not isinstance(context, Iterable | None):
        raise InputError("give a question and a context: strings, lists of strings, or dicts that hold both")
    questions: list[Any] = [question] if isinstance(question, str | bytes | Mapping) else list(question)
    if context is None:
        if not all(
            isinstance(each, Mapping) and {"question", "context"} <= each.keys() for each in questions
        ):
            raise InputError('give a context, or dicts that each have a "question" and a "context"')
        return [(each["question"], each["context"]) for each in questions]
    if isinstance(context, str | bytes):
        return [(each, context) for each in questions]
    contexts = list(context)
    questions *= len(contexts) if isinstance(question, str) else 1
    if len(questions) != len(contexts):
        raise InputError(f"there are {len(questions)} questions and {len(contexts)} contexts")
    return zip(questions, contexts, strict=True)


def _check_texts(row: int, question: Any, context: Any) -> None:
    for name, text in (("question", question), ("context", context)):
        if not isinstance(text, str):
            raise InputError(f"the {name} at index {row} is {type(text).__name__}, not a string")


def _parts(pairs: Iterable[Pair], most_rows: int) -> Iterator[list[Pair]]:
    part: list[Pair] = []
    characters = 0
    for row, pair in enumerate(pairs):
        _check_texts(row, *pair)
        part.append(pair)
        characters += len(pair[1])
        if len(part) == most_rows or characters > _PART_CHARACTERS:
            yield part
            part, characters = [], 0
    if part:
        yield part

"""What every command shares: a quiet start, and one line for a user's mistake."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from absl import app, flags, logging

from data_pipeline.errors import InputError
from data_pipeline.files import NEVER_PLAIN_JSON
from models import limits, storage

if TYPE_CHECKING:
    from models.reader import Reader


def run(main: Callable[[], None]) -> NoReturn:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]

    def parse(argv: list[str]) -> list[str]:
        if extra := flags.FLAGS(argv)[1:]:
            raise InputError(f"unexpected argument {extra[0]!r}: flags are written --name=value")
        return argv[:1]

    def quietly(_: list[str]) -> None:
        if not flags.FLAGS["verbosity"].present:
            logging.set_verbosity(logging.ERROR)
        main()

    try:
        app.run(quietly, flags_parser=parse)
    except (InputError, flags.Error) as error:
        sys.exit("error: " + " ".join(str(error).split()))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    sys.exit(0)


def define_reader_flags(top_k: int) -> None:
    """The reader, and the options of the Python call."""
    flags.DEFINE_string(
        "reader", "bidaf", "A bundled name or a folder that training wrote.", module_name=sys.argv[0]
    )
    flags.DEFINE_integer(
        "top_k", top_k, "The most answers to a question.", 1, limits.TOP_K, module_name=sys.argv[0]
    )
    about = "The most words in an answer; 0 for no limit. By default, the reader's own."
    flags.DEFINE_integer("max_answer_len", None, about, lower_bound=0, module_name=sys.argv[0])
    about = 'Answer "" when the context more likely than not has no answer.'
    flags.DEFINE_boolean("handle_impossible_answer", False, about, module_name=sys.argv[0])
    about = "Of a long context, read only this many windows, those most like the question; 0 reads all."
    flags.DEFINE_integer("max_windows", None, about, lower_bound=0, module_name=sys.argv[0])


def output_path(name: str, inputs: Iterable[Path]) -> Path:
    """Checks, before the work, that a result can be written there and that no input would be lost."""
    path = Path(name).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"cannot write {path}: it must be a file in a folder that exists")
    if path.suffix.lower() in NEVER_PLAIN_JSON:
        raise InputError(
            f"{path} will be plain JSON, and could not be read under a name that ends in {path.suffix}"
        )
    if path.exists() and any(map(path.samefile, inputs)):
        raise InputError(f"{path} is an input, and would be overwritten")
    return path


def load_reader(name: str, max_windows: int | None = None) -> Reader:
    storage.read_settings(storage.find(name))
    start_tensorflow()
    from models.reader import load

    return load(name) if max_windows is None else load(name, max_windows=max_windows)


def start_tensorflow(training: bool = False) -> None:
    """Imports TensorFlow out of sight. Call it once the quick checks have passed."""
    if training and os.process_cpu_count() == 2:
        # An LSTM's two directions already fill both cores, so splitting each op only adds hand-overs.
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    with _hidden_stderr():
        import tensorflow  # noqa: F401


@contextlib.contextmanager
def _hidden_stderr() -> Iterator[None]:
    """TensorFlow's first messages come from C++, before it reads its own log level."""
    saved = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)

"""What every command shares: a quiet start, and one line for a user's mistake."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import NoReturn

from absl import app, flags, logging

from data_pipeline.errors import InputError


def run(main: Callable[[], None]) -> NoReturn:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]

    def parse(argv: list[str]) -> list[str]:
        flags.FLAGS.set_default("verbosity", logging.ERROR)
        if extra := flags.FLAGS(argv)[1:]:
            raise InputError(f"unexpected argument {extra[0]!r}: flags are written --name=value")
        return argv[:1]

    try:
        app.run(lambda _: main(), flags_parser=parse)
    except (InputError, flags.Error) as error:
        sys.exit("error: " + " ".join(str(error).split()))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    sys.exit(0)


def start_tensorflow() -> None:
    """Imports TensorFlow out of sight. Call it once the quick checks have passed."""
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

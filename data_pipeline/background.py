"""Python functions that `tf.data` calls from its own threads, and a safe exit while it does.

Python stops for ever any thread that runs Python code while the interpreter shuts down. An iterator that is
freed then waits for its prefetching thread, so an error or Ctrl-C in training could hang the program.
"""

import atexit
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

QUIET_SECONDS, MOST_SECONDS = 0.25, 10

_inside: set[int] = set()  # the threads that are in a call
_called = threading.Event()


def numpy_function(function: Callable, inputs: Sequence[tf.Tensor], kinds: Any) -> Any:
    """`tf.numpy_function`, whose calls the program waits for before it exits."""

    def watched(*arguments: Any) -> Any:
        _inside.add(threading.get_ident())
        try:
            return function(*arguments)
        finally:
            _called.set()
            _inside.remove(threading.get_ident())

    return tf.numpy_function(watched, inputs, kinds)


@atexit.register
def _wait_for_quiet() -> None:
    """The calls stop once the buffers are full, since nothing takes from them any more."""
    deadline = time.monotonic() + MOST_SECONDS
    while (_inside or _called.is_set()) and time.monotonic() < deadline:
        _called.clear()
        time.sleep(QUIET_SECONDS)

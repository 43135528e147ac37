"""BiDAF and MPCM, and readers that answer with them.

>>> reader = load("bidaf")
>>> reader(question="Who built it?", context="Ada built it in 1843.")["answer"]
'Ada'
"""

import importlib
import sys
from typing import Any

from models.recipes import MODELS

_MODULES = {"Reader": "reader", "load": "reader", "explain": "explanation"} | {
    entry.class_name: name for name, entry in MODELS.items()
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'models' has no attribute {name!r}")
    return getattr(importlib.import_module(f"models.{_MODULES[name]}"), name)


# Importing the models registers them, which `keras.saving.load_model` needs. It also takes seconds, so it is
# put off while `python -m` looks for one of our commands: `--help` and mistaken flags need no TensorFlow.
_command = sys.orig_argv[-len(sys.argv)].removeprefix("-m") if sys.argv[:1] == ["-m"] else ""
if _command.partition(".")[0] not in ("models", "export", "explorer", "benchmarks"):
    globals().update({name: __getattr__(name) for name in _MODULES})

"""Small training runs. `python -m tests.models.runs ACCIDENT FLAGS` starts one that meets an accident."""

import contextlib
import os
import runpy
import signal
import sys

import numpy as np

from tests.helpers import TRAIN

# 104 examples and 26 negatives make 6 batches, of which the last has 5 rows.
SETTINGS = {
    "hidden_size": 8,
    "modeling_blocks": ["attention"],
    "batch_size": 25,
    "epochs": 3,
    "clip_norm": 0.5,
    "seed": 3,
}


def flags(folder, vectors_file, **changes):
    settings = {"train_file": TRAIN, "output_dir": folder, "word_vectors": vectors_file} | SETTINGS | changes
    return [
        f"--{name}={','.join(value) if isinstance(value, list) else value}"
        for name, value in settings.items()
    ]


def assert_same_arrays(path, other, tolerance=0.0):
    from models.storage import read_arrays

    ours, theirs = read_arrays(path), read_arrays(other)
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=0, atol=tolerance, err_msg=name)


def arrange(accident):
    """`KILL:step:4` sends that signal before a step; `KILL:during:FILE` and `KILL:after:FILE` at a write."""
    import tensorflow as tf

    from models import storage, trainer

    if accident == "two devices":
        device = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(device, [tf.config.LogicalDeviceConfiguration()] * 2)
        return
    name, moment, target = accident.split(":")
    advance, atomically = trainer.Trainer.advance, storage.atomically

    def strike(now, at):
        if (now, str(at)) == (moment, target):
            os.kill(os.getpid(), getattr(signal, f"SIG{name}"))

    @contextlib.contextmanager
    def writing(path):
        with atomically(path) as partial:
            yield partial
            if (moment, target) == ("during", path.name):
                os.truncate(partial, partial.stat().st_size // 2)
            strike("during", path.name)
        strike("after", path.name)

    trainer.Trainer.advance = lambda self, stop: strike("step", self.step) or advance(self, stop)
    storage.atomically = writing


if __name__ == "__main__":
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    arrange(sys.argv.pop(1))
    runpy.run_module("models.train", run_name="__main__", alter_sys=True)

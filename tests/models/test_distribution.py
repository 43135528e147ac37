"""With dropout off, every strategy ends with one device's weights, with clipping and an uneven batch."""

import json
import socket
import subprocess
import sys

import pytest

from models import storage
from tests.helpers import DEV, environment, output_of, python
from tests.models.runs import assert_same_arrays, flags

NO_DROPOUT = {"dropout": 0, "modeling_dropout": 0, "model": "mpcm", "perspective_l2": 0.01}
TOLERANCE = 2e-4  # the weights move by about 0.02


@pytest.fixture(scope="module")
def one_device(vectors_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    assert python("-m", "models.train", *flags(folder, vectors_file, **NO_DROPOUT)).returncode == 0
    return folder / storage.WEIGHTS


def test_two_devices(one_device, vectors_file, tmp_path):
    arguments = flags(tmp_path, vectors_file, strategy="mirrored", **NO_DROPOUT)
    result = python("-m", "tests.models.runs", "two devices", *arguments)
    assert result.returncode == 0 and "on 2 devices" in result.stderr, result.stderr
    assert_same_arrays(tmp_path / storage.WEIGHTS, one_device, TOLERANCE)


@pytest.mark.slow
def test_two_workers_of_which_one_is_killed(one_device, vectors_file, tmp_path):
    def cluster(*commands):
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
            addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in (one, two)]
        workers = []
        for index, command in enumerate(commands):
            config = json.dumps(
                {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
            )
            arguments = flags(
                tmp_path / str(index),
                vectors_file,
                strategy="multi_worker",
                checkpoint_seconds=0,
                **NO_DROPOUT,
            )
            command = [sys.executable, "-m", *command, *arguments]
            workers.append(
                subprocess.Popen(
                    command, env=environment(TF_CONFIG=config), stderr=subprocess.PIPE, text=True
                )
            )
        try:
            return [(worker.communicate(timeout=200)[1], worker.returncode) for worker in workers]
        finally:
            for worker in workers:
                worker.kill()

    (printed, status), (_, killed) = cluster(["models.train"], ["tests.models.runs", "KILL:step:8"])
    assert (status, killed) == (1, -9) and "a worker was lost" in printed and "Traceback" not in printed, (
        printed
    )
    (printed, status), (other_printed, other_status) = cluster(["models.train"], ["models.train"])
    assert (status, other_status) == (0, 0) and "Resuming" in printed, printed + other_printed
    assert_same_arrays(tmp_path / "0" / storage.WEIGHTS, one_device, TOLERANCE)
    assert not (tmp_path / "1").exists()


@pytest.mark.slow
def test_fit_on_two_devices(vectors_file):
    script = f"""
from tests.models.runs import arrange
arrange("two devices")
import keras, models, numpy as np, tensorflow as tf
results = []
for strategy in tf.distribute.get_strategy(), tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]):
    with strategy.scope():
        keras.utils.set_random_seed(0)
        settings = dict(hidden_size=4, modeling_blocks=["attention"], dropout=0, modeling_dropout=0)
        model = models.BiDAF(word_vectors={vectors_file!r}, **settings)
        model.compile(keras.optimizers.SGD(0.3, global_clipnorm=0.5))
    data = model.dataset({DEV!r}, batch_size=9, negatives=0).cache()
    list(data)  # fixes the order, since under a strategy Keras spends one pass on a look at the data
    loss = model.fit(data, epochs=2, verbose=0).history["loss"]
    print(np.concatenate([loss, *(weight.numpy().ravel() for weight in model.trainable_weights)]).tolist())
"""
    one, two = output_of("-c", script)
    assert two == pytest.approx(one, abs=1e-5)

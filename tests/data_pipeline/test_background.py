from tests.helpers import TRAIN, python

STOPS_EARLY = """
import sys, time
import models
from data_pipeline.batches import Batches
from data_pipeline.vectors import WordVectors

rows = Batches.rows
Batches.rows = lambda *arguments: time.sleep(0.3) or rows(*arguments)
model = models.MPCM(WordVectors.made_up(["a"], 4), "paper", hidden_size=4)

def train(batches):
    next(batches)
    raise ValueError("stopped early")  # the traceback keeps the iterator until Python shuts down

train(iter(model.dataset(sys.argv[1], batch_size=16)))
"""


def test_a_program_ends_although_batches_are_being_prepared():
    result = python("-c", STOPS_EARLY, TRAIN)
    assert result.returncode == 1 and result.stderr.endswith("ValueError: stopped early\n")

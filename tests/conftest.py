import gc
import os
import re
from pathlib import Path

import pytest
from hypothesis import settings

from tests.helpers import TRAIN

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def hide_old_graphs_from_the_collector():
    """TensorFlow never frees a graph with a custom gradient, and each full collection would walk them all."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that BUILD_NOTES.md lists."""
    if "SPANZOO_TEST_DATA" not in os.environ:
        pytest.skip("SPANZOO_TEST_DATA is not set")
    return Path(os.environ["SPANZOO_TEST_DATA"])


@pytest.fixture(scope="session")
def vectors():
    """Random vectors for the words of the sample."""
    from data_pipeline.vectors import WordVectors

    return WordVectors.made_up(re.findall(r"\w+|[^\w\s]", Path(TRAIN).read_text(encoding="utf-8")), 16)


@pytest.fixture(scope="session")
def vectors_file(vectors, tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    rows = zip(vectors.pieces[2:], vectors.table[2:], strict=True)
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows), encoding="utf-8")
    return str(path)


@pytest.fixture(scope="session")
def reader():
    import models

    return models.load("bidaf")


@pytest.fixture(scope="session")
def exported(reader, tmp_path_factory):
    """The bundled BiDAF as a version folder, moved away from where it was written."""
    from export.publishing import publish

    version = publish(reader, tmp_path_factory.mktemp("written"), top_k=20)
    return version.rename(tmp_path_factory.mktemp("moved") / "1")

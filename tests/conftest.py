import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that BUILD_NOTES.md lists."""
    if "SPANZOO_TEST_DATA" not in os.environ:
        pytest.skip("SPANZOO_TEST_DATA is not set")
    return Path(os.environ["SPANZOO_TEST_DATA"])

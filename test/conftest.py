import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public captures and trajectory files, which the repository does not hold."""
    if not os.environ.get("QUAD_TEST_DATA"):
        pytest.skip("QUAD_TEST_DATA is not set")
    return Path(os.environ["QUAD_TEST_DATA"])

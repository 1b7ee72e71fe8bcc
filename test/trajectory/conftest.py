import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a file and gives its name."""

    def write(text, name="route.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return write

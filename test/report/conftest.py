import json

import pytest
from report.made_up import write_log

from quad_control.cli.main import main


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "run")


@pytest.fixture
def quad(capsys, tmp_path, monkeypatch):
    """Runs a command in `tmp_path`. It returns the JSON, or for bad input the one line of the error."""
    monkeypatch.chdir(tmp_path)

    def run(*words, expect=0):
        status = main([*map(str, words), "--json"])
        output, errors = capsys.readouterr()
        assert status == expect, errors
        assert not expect or len(errors.splitlines()) == 1
        return errors if expect else json.loads(output)

    return run

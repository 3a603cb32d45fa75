import os
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which is not part of the repository."""
    folder = Path(os.environ.get("NAIVELY_DATA", ROOT / "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip("needs the real data sets: set NAIVELY_DATA to their folder")
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in an empty folder. `fails` expects a clean refusal."""
    from naively.cli.app import run

    monkeypatch.chdir(tmp_path)

    def call(*words, fails=False):
        capsys.readouterr()
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            status = run([str(word) for word in words])
        out, err = capsys.readouterr()
        assert bool(status) == fails, err
        err = "".join(line for line in err.splitlines(True) if not line.startswith("Compiling"))
        return SimpleNamespace(out=out, err=err)

    return call


@pytest.fixture(scope="session")
def program():
    """The command that starts naively in a process of its own."""
    return [sys.executable, "-m", "naively"]

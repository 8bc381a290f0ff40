import json
import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
os.environ["SKYSEAM_ENCODER"] = "none"  # only the tests that ask for the encoder load it

import pytest
from click.testing import CliRunner
from hypothesis import settings

from skyseam.device.cli import skyseam

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


class Cli:
    """The command line, in this process."""

    def __call__(self, *arguments, status=0):
        result = CliRunner().invoke(skyseam, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def error(self, *arguments, status=1):
        return self(*arguments, status=status).stderr


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    """A daemon that stops without its disk leaves its records here, and not in the user's home."""
    os.environ["STATE_DIRECTORY"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def cli():
    return Cli()

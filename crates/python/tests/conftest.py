from pathlib import Path

import pytest

import wavesmith


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[3] / "examples"


@pytest.fixture(scope="session")
def saxpy(examples):
    return wavesmith.compile(examples / "saxpy.wgsl")

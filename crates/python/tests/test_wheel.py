"""What the wheel installs beside the module, and the code in the manual."""

import os
import re
import runpy
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import wavesmith

COMMAND = Path(sysconfig.get_path("scripts")) / "wavesmith"


def command(*arguments, **options):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=True, **options).stdout


def test_the_command_has_the_modules_version():
    assert command("--version") == f"wavesmith {wavesmith.__version__}\n"


def test_the_driver_is_found_and_loads(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    assert re.search("deviceName.*Wavesmith", command("vulkan", "--", "vulkaninfo", "--summary", env=environment))


@pytest.mark.parametrize("count", [0, 1, 4096, 10_001])
def test_the_example_sorts(examples, count):
    numbers = np.random.default_rng(count).integers(0, 2**32, count, np.uint32)
    result = runpy.run_path(examples / "radix_sort.py")["radix_sort"](numbers)
    assert np.array_equal(result, np.sort(numbers))


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_code_runs(examples, monkeypatch, page):
    monkeypatch.chdir(examples.parent)
    blocks = re.findall(r"```python\n(.*?)```", Path(page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})

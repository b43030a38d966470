import json
import os
import shutil
import subprocess

import pytest
from support import ROOT

DOUBLES = ROOT / "test" / "doubles"


@pytest.fixture(scope="session")
def cuda_driver(tmp_path_factory):
    """A folder with the stand-in for NVIDIA's driver library."""
    pytest.importorskip("cuda.bindings")
    if not shutil.which("cc"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs a C compiler")
    folder = tmp_path_factory.mktemp("driver")
    options = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", folder / "libcuda.so.1"]
    subprocess.run(["cc", *options, DOUBLES / "libcuda.c", "-ldl"], check=True)
    return folder


@pytest.fixture
def gpu(cuda_driver, cache, monkeypatch, tmp_path):
    """Gives child processes a stand-in GPU.

    Call it with the options of doubles/tensorrt.py. That returns a function that lists the builds so far.
    """
    monkeypatch.setenv("LD_LIBRARY_PATH", str(cuda_driver), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(DOUBLES), prepend=os.pathsep)
    log = tmp_path / "builds"
    log.touch()

    def configure(**options):
        monkeypatch.setenv("FAKE_TENSORRT", json.dumps({"log": str(log), **options}))
        return lambda: [json.loads(line) for line in log.read_text().splitlines()]

    return configure

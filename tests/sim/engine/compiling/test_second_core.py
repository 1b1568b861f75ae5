import os
import sys
from importlib import import_module

import pytest

from trustsim.sim.engine.compiling import second_core
from trustsim.sim.engine.compiling.second_core import compiling_meanwhile

KERNELS = """
import os, pathlib, threading

def leave_note(name):
    with pathlib.Path(os.environ["TRUSTSIM_CACHE"], f"{name}.note").open("a") as note:
        print(os.getpid(), file=note)

def fail():
    raise ValueError

def never_end():
    threading.Event().wait()

def compile_draws():
    import numpy as np
    from trustsim.sim.engine.rows import standard_normals
    standard_normals(np.arange(3, dtype=np.uint64), "test")
"""


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    (tmp_path / "some_kernels.py").write_text(KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TRUSTSIM_CACHE", str(tmp_path))
    monkeypatch.setattr(second_core, "usable_cores", lambda: 2)
    yield import_module("some_kernels")
    del sys.modules["some_kernels"]


def test_another_process_makes_each_kernel_once(kernels, tmp_path):
    for name in ("first", "second", "first"):
        with compiling_meanwhile(kernels.leave_note, name):
            pass
    for name in ("first", "second"):
        assert int((tmp_path / f"{name}.note").read_text()) != os.getpid()


def test_what_it_compiles_is_in_the_cache(kernels, tmp_path):
    with compiling_meanwhile(kernels.compile_draws):
        pass
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_its_failure_goes_unnoticed(kernels, capfd):
    with compiling_meanwhile(kernels.fail):
        pass
    assert capfd.readouterr() == ("", "")


def test_an_interruption_does_not_wait_for_it(kernels):
    with pytest.raises(KeyboardInterrupt), compiling_meanwhile(kernels.never_end):
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("cores", "executable"), [(1, sys.executable), (2, "qgis"), (2, None), (2, "/nowhere/python")]
)
def test_it_takes_a_second_core_and_a_python(cores, executable, kernels, tmp_path, monkeypatch):
    monkeypatch.setattr(second_core, "usable_cores", lambda: cores)
    monkeypatch.setattr(sys, "executable", executable)
    with compiling_meanwhile(kernels.leave_note, "first"):
        pass
    assert not (tmp_path / "first.note").exists()

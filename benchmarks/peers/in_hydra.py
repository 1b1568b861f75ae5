"""What stock Hydra multirun costs a cell, with a task that does nothing."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

APP = """\
import hydra


@hydra.main(config_path=".", config_name="config", version_base="1.3")
def task(config):
    pass


task()
"""


def seconds_for(cells):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "app.py").write_text(APP)
        (folder / "config.yaml").write_text("cell: 0\n")
        start = time.perf_counter()
        command = [sys.executable, "app.py", "--multirun", f"cell=range({cells})"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        ran = len(list(folder.glob("multirun/*/*/*/.hydra")))
    if ran != cells:
        raise RuntimeError(f"Hydra ran {ran} of {cells} cells.")
    return seconds


def seconds_per_cell(cells=200):
    """The cost of each further cell: a one-cell sweep is subtracted, so start-up is not counted."""
    return (seconds_for(cells + 1) - seconds_for(1)) / cells

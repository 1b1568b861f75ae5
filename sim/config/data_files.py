"""Reads the file of numbers that a model declares as DATA."""

from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ...agents.distributions import Array
from ...agents.parameters import DataFile
from ..errors import InputError, one_line


def read_data(key: str, name: object, declared: DataFile) -> Array:
    if name is None:
        raise InputError(f"{key} is needed: {declared.meaning}.")
    path = Path(str(name)).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"{key}: there is no file {path}.")
    try:
        return _packed(path, path.stat().st_mtime_ns, declared)
    except InputError:
        raise
    except (ValueError, OSError, EOFError, BadZipFile) as error:
        raise InputError(f"{key}: {path}: {one_line(error)}") from None


@lru_cache(maxsize=16)
def _packed(path: Path, modified: int, declared: DataFile) -> Array:
    if path.suffix == ".npz":
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
    else:
        from ..files.sheets import read_sheet

        sheet = read_sheet(path, lambda name: name in declared.columns)
        arrays = {name: sheet.numbers(name) for name in declared.columns if name in sheet}
    return np.ascontiguousarray(declared.pack(arrays), dtype=np.float32)

"""Reads the file of numbers that a model declares as DATA."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile, is_zipfile
from zlib import error as ZlibError

import numpy as np

from ...agents.distributions import Array
from ...agents.parameters import DataFile
from ..errors import InputError, one_line
from .catalogue import AGENTS

SHIPPED = AGENTS / "policies" / "weights"
ASSESSOR_FILE = "assessor.npz"
MOST_BYTES = 2**30


class Packed(NamedTuple):
    """A data file, as an `Agent` holds it."""

    data: Array | None = None
    item_names: Any = None


def default_file(declared: DataFile, ai: str | None) -> str | None:
    """Returns the path of the shipped file named after the AI, or else of the first, if any ships."""
    name = ai if ai in declared.shipped else next(iter(declared.shipped), None)
    return name and str(SHIPPED / f"{name}.npz")


def read_data(key: str, name: object, declared: DataFile, columns: object = (), **chosen: str) -> Packed:
    """Returns a model's data file, packed into the flat array that its hooks read.

    `name` is the value of the setting `key`: a path, a result folder or the name of a shipped file.
    `columns` names those of a classifier's table, in order. `chosen` holds the file's `choices`.
    """
    if not isinstance(columns, list | tuple):
        raise InputError(f"{key.removesuffix(declared.key)}columns must be a list, as in [label,p_0,p_1].")
    path = _path_of(key, name, declared)
    try:
        return _packed(path, path.stat().st_mtime_ns, declared, tuple(map(str, columns)), **chosen)
    except InputError:
        raise
    except (ValueError, OSError, EOFError, BadZipFile, ZlibError, MemoryError) as error:
        raise InputError(f"{key}: {path}: {one_line(error)}") from None


def class_count(settings: Mapping[str, Any], declared: DataFile) -> int | None:
    """Returns how many classes have a probability in the file that an AI's settings name, if any have.

    What is wrong with the settings or the file is left for `read_data` to say.
    """
    columns = settings.get("columns") or ()
    if not (declared.classifier and isinstance(columns, list | tuple)):
        return None
    try:
        path = _path_of(declared.key, settings.get(declared.key), declared)
    except InputError:
        return None
    return _class_count(path, path.stat().st_mtime_ns, tuple(map(str, columns)))


@lru_cache(maxsize=16)
def _class_count(path: Path, modified: int, columns: tuple[str, ...]) -> int | None:
    from ..io.tables.answers import read_answers

    try:
        # The table that `assess` writes has no probabilities, but the network beside it knows the classes.
        if path.name == "items.csv" and (network := path.with_name(ASSESSOR_FILE)).is_file():
            return len(read_arrays(network)["classes"])
        return len(read_answers(path, columns).classes)
    except (InputError, OSError, ValueError, KeyError):
        return None


def _path_of(key: str, name: object, declared: DataFile) -> Path:
    if name is None:
        raise InputError(f"{key} is needed: {declared.meaning}.")
    if not isinstance(name, str | int | float):
        raise InputError(f"{key} must name a file, not a {type(name).__name__}.")
    if name in declared.shipped and Path(str(name), declared.in_folder or "").is_file():
        raise InputError(f"{key}={name} names both a shipped file and one of yours. For yours, type ./{name}")
    path = SHIPPED / f"{name}.npz" if name in declared.shipped else Path(str(name)).expanduser().absolute()
    if declared.in_folder and path.is_dir():
        path /= declared.in_folder
    if not path.is_file():
        shipped = f" Those that ship are {' and '.join(declared.shipped)}." if declared.shipped else ""
        raise InputError(f"{key}: there is no file {path}.{shipped}")
    return path


def read_arrays(path: Path) -> dict[str, Array]:
    """Returns the arrays of an .npz file, by name. Nothing is ever unpickled."""
    if not is_zipfile(path):
        raise ValueError("this is not an .npz archive of arrays, or it is cut short.")
    with ZipFile(path) as archive:
        members = archive.infolist()
    if not all(member.filename.endswith(".npy") for member in members):
        raise ValueError("this archive holds other things than NumPy arrays, so it is not an .npz file.")
    if sum(member.file_size for member in members) > MOST_BYTES:
        raise ValueError("it unpacks to more than the limit of 1 GiB.")
    with np.load(path, allow_pickle=False) as arrays:
        try:
            return {name: np.asarray(array) for name, array in arrays.items()}
        except ValueError as error:
            if "allow_pickle" in str(error):
                raise ValueError("it holds pickled Python objects, which trustsim never loads.") from None
            raise


@lru_cache(maxsize=16)
def _packed(path: Path, modified: int, declared: DataFile, columns: tuple[str, ...], **chosen: str) -> Packed:
    """Reads and packs the file. `modified` only keeps an edited file out of the cache."""
    item_names = None
    if declared.dealt:
        from ..io.tables.answers import read_items

        arrays, item_names = read_items(path, columns)
    elif declared.classifier:
        from ..io.tables.answers import read_outcomes

        arrays = read_outcomes(path, columns)
    elif path.suffix == ".npz" or not declared.columns:
        arrays = read_arrays(path)
    else:
        from ..io.tables.sheets import read_sheet

        sheet = read_sheet(path, lambda name: name in declared.columns)
        arrays = {name: sheet.numbers(name) for name in declared.columns if name in sheet}
    return Packed(np.ascontiguousarray(declared.pack(arrays, **chosen), dtype=np.float32), item_names)

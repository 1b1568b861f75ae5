"""An xlsx workbook's cells as text."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import Any

import openpyxl

from ..errors import InputError


class Workbook(ExitStack):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._formulas = self._open(data_only=False)
        self.titles: list[str] = [sheet.title for sheet in self._formulas.worksheets]

    def _open(self, data_only: bool) -> Any:
        book = openpyxl.load_workbook(self._path, read_only=True, data_only=data_only)
        return self.enter_context(closing(book))

    @cached_property
    def _results(self) -> Any:
        return self._open(data_only=True)

    def rows(self, title: str, strict: bool = False) -> Iterator[list[str]]:
        """Every row from the first. If `strict`, a formula with no stored result is refused, not empty."""
        results = None  # A second pass, which only sheets with formulas pay for.
        for number, row in enumerate(_cells(self._formulas[title]), 1):
            if formulas := [i for i, cell in enumerate(row) if cell.data_type == "f"]:
                results = results or enumerate(_cells(self._results[title]), 1)
                row = next(cells for at, cells in results if at == number)
                for cell in (row[i] for i in formulas):
                    if strict and cell.value is None and cell.data_type == "n":
                        raise InputError(
                            f"{self._path}, row {number}, column {cell.column_letter}: a formula with no "
                            "stored result. Open the workbook in a spreadsheet program and save it again."
                        )
            texts = [_text(cell) for cell in row]
            while texts and not texts[-1]:
                texts.pop()
            yield texts


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs record too small a range, which would lose rows.
    return sheet.iter_rows()


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and cell.has_style and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # An id shown as 007.
    return "" if value is None else str(value)

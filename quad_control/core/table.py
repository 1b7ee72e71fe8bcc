"""Tables of numbers as people, loggers and spreadsheets write them."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quad_control.core.errors import InputError
from quad_control.core.files import read_text


def _spelled(factors: Mapping[str, float]) -> dict[str, float]:
    return {name: factor for names, factor in factors.items() for name in names.split()}


# Each unit that a header may name, in SI units.
LENGTH = _spelled(
    {
        "m metre metres meter meters": 1.0,
        "cm": 0.01,
        "mm": 0.001,
        "km": 1000.0,
        "ft feet": 0.3048,
        "in inch inches": 0.0254,
    }
)
TIME = _spelled(
    {
        "s sec secs second seconds": 1.0,
        "ms msec": 1e-3,
        "us µs usec": 1e-6,
        "ns nsec": 1e-9,
        "min": 60.0,
        "h": 3600.0,
    }
)
ANGLE = _spelled({"rad radian radians": 1.0, "deg degree degrees °": math.pi / 180.0})
SPEED = _spelled(
    {
        "m/s mps m_s ms-1": 1.0,
        "cm/s": 0.01,
        "km/h kmh kph km_h": 1 / 3.6,
        "kn kt kts knots": 1852 / 3600,
        "mph": 0.44704,
        "ft/s": 0.3048,
    }
)
UNIT_NAMES = (*SPEED, *LENGTH, *TIME, *ANGLE)
TIME_NAMES = ("t", "time", "timestamp", "stamp", "elapsed", "seconds", "sec", "secs")

MAX_BYTES = 250_000_000
MAX_ROWS = 2_000_000
MAX_VALUE = 1e30  # so that no later arithmetic overflows
HEAD_ROWS = 200  # the header is looked for among this many
SEPARATORS = (";", "\t", "|", ",", None)  # None is any run of spaces

_NUMBER = re.compile(r"[-+]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
# A spreadsheet's #N/A or #REF! is a bad cell, not a comment.
_COMMENT = re.compile(r'(?:^\s*"?|\s)(?:#(?!N/A|[A-Z/0]+[!?])|//)|^\s*%')
_BRACKETED = re.compile(r"(.*?)\s*[\[(](?:in )?(.*)[\])]")
_SUFFIXED = re.compile(rf"(.+?)(?: in |[ _]| ?/ ?)({'|'.join(map(re.escape, UNIT_NAMES))})")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SUMMARY = re.compile(r"\W*(grand total|totals?|sum|mean|average)\b", re.IGNORECASE)
_FILLER = ' \t,;|"'


class Column(NamedTuple):
    label: str  # as written
    role: str  # what the reader knows it as, or empty
    unit: str


def column(label: str, roles: Mapping[str, str]) -> Column:
    """`Pos X [cm]` as role and unit. The keys of `roles` are names in lower case, without punctuation."""
    text = label.strip().lower()
    match = _BRACKETED.fullmatch(text) or _SUFFIXED.fullmatch(text)
    for name, unit in [match.groups() if match else (text, ""), (text, "")]:
        if role := roles.get(re.sub(r"[\W_]", "", name)):
            return Column(label, role, unit.strip())
    return Column(label, "", match[2].strip() if match else "")


@dataclass(frozen=True)
class Table:
    """Cells stay text until they are asked for, so a column that nobody uses can hold anything."""

    path: Path
    columns: tuple[Column, ...]  # with empty labels if there is no header
    rows: Sequence[str]
    places: Sequence[int]  # of each row in the file
    separator: str | None = "\t"
    place_name: str = "line"

    def __contains__(self, role: str) -> bool:
        return any(found.role == role for found in self.columns)

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.place_name} {self.places[row]}: {problem}")

    def require(self, good: np.ndarray, problem: str) -> None:
        """Refuses the first row that is not `good`."""
        if not good.all():
            raise self.error(int(np.argmin(good)), problem)

    def index(self, role: str) -> int:
        found = [index for index, candidate in enumerate(self.columns) if candidate.role == role]
        if len(found) > 1:
            labels = " and ".join(f"'{self.columns[index].label}'" for index in found)
            raise InputError(f"{self.path}: the columns {labels} both give {role}; keep one")
        return found[0]

    def factor(self, role: str, units: Mapping[str, float], default: float = 1.0) -> float:
        """What turns the column's values into SI units."""
        label, _, unit = self.columns[self.index(role)]
        if unit and unit not in units:
            raise InputError(f"{self.path}: the column '{label}' has the unknown unit '{unit}' for {role}")
        return units.get(unit, default)

    def texts(self, role: str) -> list[str]:
        return self._cells(self.index(role))

    def numbers(self, *roles: str) -> np.ndarray:
        """The finite values, (rows, roles), of the columns with these roles."""
        used = [self.index(role) for role in roles]
        rows = self.rows if self.separator == "," else self._with_points(used)
        try:
            values = self._parse(rows, used)
            suspects = np.flatnonzero(~(np.abs(values) < MAX_VALUE).all(axis=1))
            if not len(suspects):
                return values
            row = int(suspects[0])
        except ValueError:
            row = self._first_unreadable(rows, used)
        for role, index in zip(roles, used, strict=True):
            cell = self._cell(self.rows[row], index)
            if not (_NUMBER.fullmatch(cell) and abs(float(cell.replace(",", "."))) < MAX_VALUE):
                found = f"is {cell[:40]!r}, not a usable number" if cell else "has no value"
                raise self.error(row, f"{role} {found}")
        raise self.error(row, "not a row of numbers")

    def elapsed(self, times: np.ndarray) -> np.ndarray:
        """The values of the column `t` as seconds since the first; they must never fall."""
        self.require(np.append(True, times[1:] >= times[:-1]), "time goes backwards")
        return (times - times[0]) * self.factor("t", TIME)

    def _cell(self, row: str, index: int) -> str:
        return "".join(row.split(self.separator)[index : index + 1]).strip()

    def _cells(self, index: int) -> list[str]:
        return [self._cell(row, index) for row in self.rows]

    def _parse(self, rows: Sequence[str], used: list[int]) -> np.ndarray:
        return np.loadtxt(rows, delimiter=self.separator, usecols=used, comments=None, ndmin=2)

    def _first_unreadable(self, rows: Sequence[str], used: list[int]) -> int:
        low, high = 0, len(rows)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                self._parse(rows[low:middle], used)
                low = middle
            except ValueError:
                high = middle
        return low

    def _with_points(self, used: list[int]) -> Sequence[str]:
        """The rows with decimal commas as points, unless a comma or point might mark thousands."""
        text = "\n".join(self.rows)
        if "," not in text:
            return self.rows
        if "." in text:
            columns = [self._cells(index) for index in used]
            marked = {
                mark: next(((row, c) for cells in columns for row, c in enumerate(cells) if mark in c), None)
                for mark in ",."
            }
            if marked[","] and marked["."]:
                (row, comma), (_, point) = marked[","], marked["."]
                raise self.error(
                    row, f"{comma!r} has a comma and {point!r} a point; use one decimal mark only"
                )
        if self.separator != ";":
            doubtful = None
            for row, line in enumerate(self.rows):
                for cell in (self._cell(line, index) for index in used):
                    if _THOUSANDS.fullmatch(cell):
                        doubtful = doubtful or (row, cell)
                    elif "," in cell:
                        return text.replace(",", ".").split("\n")
            if doubtful:
                raise self.error(doubtful[0], f"the comma in {doubtful[1]!r} may mark thousands; use a point")
        return text.replace(",", ".").split("\n")


def read_table(path: Path, roles: Mapping[str, str]) -> Table:
    """The table in a text file. `roles` gives the role of each column name, as for `column`."""
    text = read_text(path, MAX_BYTES)
    if text.count("\n") > MAX_ROWS + HEAD_ROWS:
        raise InputError(f"{path}: more than the limit of {MAX_ROWS:,} rows")
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
    if not text.isascii():
        text = text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")
    lines = text.split("\n")
    places = [place for place, line in enumerate(lines, 1) if line.strip(_FILLER)]
    lines = [lines[place - 1] for place in places]

    first, separator, columns = _layout(path, lines[:HEAD_ROWS], roles)
    lines, places = lines[first:], places[first:]
    body = "\n".join(lines)
    if "#" in body or "%" in body or "//" in body:
        lines = [
            _COMMENT.split(line, 1)[0] if "#" in line or "%" in line or "/" in line else line
            for line in lines
        ]
        places = [place for place, line in zip(places, lines, strict=True) if line]
        lines = list(filter(None, lines))
    if '"' in body:
        # Quotes may hide separators, so part the cells by one that they no longer hold.
        plain = ";" if separator == ";" else "\t"
        lines = [plain.join(cell.replace(plain, " ") for cell in _split(line, separator)) for line in lines]
        separator = plain
    table = Table(path, columns, lines, places, separator)
    _check_rows(table)
    return table


def _split(line: str, separator: str | None) -> list[str]:
    """A line's cells, without empty ones at the end."""
    if separator is None:
        cells = re.sub(r"\s+(?=[\[(])", "", line.replace('"', "")).split()
    else:
        try:
            cells = [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
        except csv.Error:
            cells = [line]
    while cells and not cells[-1]:
        cells.pop()
    return cells


class _Line(NamedTuple):
    """A line near the top, split in the way that makes most sense of it."""

    separator: str | None
    columns: tuple[Column, ...]
    numbers: int
    names: int
    comment: bool


def _understood(line: str, roles: Mapping[str, str]) -> _Line:
    comment = bool(_COMMENT.match(line))
    text = line.lstrip("#%/ ") if comment else _COMMENT.split(line, 1)[0]
    readings = []
    for separator in SEPARATORS:
        if separator is None or separator in text:
            columns = tuple(column(cell[:200], roles) for cell in _split(text[:100_000], separator))
            numbers = sum(bool(_NUMBER.fullmatch(found.label)) for found in columns)
            readings.append(_Line(separator, columns, numbers, sum(bool(c.role) for c in columns), comment))
    named = max(readings, key=lambda reading: (not reading.numbers, reading.names, len(reading.columns)))
    if named.names >= 2 and not named.numbers:
        # A comma beside a space is a separator, though either reading finds the names.
        return next(reading for reading in readings if reading.names == named.names)
    best = max(readings, key=lambda reading: reading.numbers)
    return best if best.numbers >= 2 else readings[0]


def _layout(
    path: Path, lines: list[str], roles: Mapping[str, str]
) -> tuple[int, str | None, tuple[Column, ...]]:
    """Where the rows begin, what parts their cells, and the columns."""
    head: list[_Line] = []
    data: list[int] = []
    for index, line in enumerate(lines):
        head.append(_understood(line, roles))
        if head[-1].comment:
            continue
        if head[-1].numbers >= 2:
            data.append(index)
        elif (
            head[-1].names >= 2 and not head[-1].numbers and not any(above.names >= 2 for above in head[:-1])
        ):
            data.clear()  # they were titles with numbers in them
        if len(data) == 3:
            break
    if not data:
        raise InputError(f"{path}: has no rows of numbers" if lines else f"{path}: is empty")
    first, (separator, cells, *_) = data[0], head[data[0]]

    def header_rank(index: int) -> tuple[bool, bool, int]:
        return head[index].names >= 2, not head[index].comment, index

    headers = [
        index
        for index, line in enumerate(head[:first])
        if not line.numbers
        and ((line.names >= 2) + (not line.comment) + (len(line.columns) == len(cells)) >= 2)
    ]
    header = max(headers, key=header_rank, default=-1)
    columns = head[header].columns if headers else (Column("", "", ""),) * len(cells)
    # Below a header only units may stand before the rows; anything else is a row, and is reported.
    for index in range(header + 1, first):
        units = [cell.lower().strip("[]()") for cell in _split(lines[index], separator)]
        if head[index].comment:
            continue
        if headers and not head[index].numbers and any(unit in (*UNIT_NAMES, "-") for unit in units):
            units += [""] * len(columns)
            columns = tuple(
                c._replace(unit=c.unit or u.strip("-")) for c, u in zip(columns, units, strict=False)
            )
        elif headers or (head[index].numbers and len(units) >= len(cells)):
            return index, separator, columns
    return first, separator, columns


def _check_rows(table: Table) -> None:
    """A stray separator would shift values into other columns, and totals would pass for data."""
    rows, separator, width = table.rows, table.separator, len(table.columns)
    if separator is None:
        counts = np.fromiter(map(len, map(str.split, rows)), int)
    else:
        trimmed = map(str.rstrip, rows, repeat(separator + " \t"))
        counts = 1 + np.fromiter(map(str.count, trimmed, repeat(separator)), int)
    odd = np.flatnonzero(counts > width if separator else counts != width)
    if len(odd):
        hint = "; if commas mark decimals, part the cells by semicolons" if separator == "," else ""
        raise table.error(odd[0], f"{counts[odd[0]]} cells where the table has {width} columns{hint}")
    if _SUMMARY.match(rows[-1]):
        raise table.error(-1, "a row of totals is not data; remove it")

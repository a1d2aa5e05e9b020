"""The scores that count as 0 and as 1 in each environment."""

import csv
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from ...base.errors import InputError
from ...formats.fileio.text import text_of
from ...runs import Floats

References = Mapping[str, tuple[float, float]]
Normalising = References | Literal["range", "none"]
"""The range is from the worst run to the best in each environment."""

_LOW_TITLE = re.compile("low|min|random|worst", re.IGNORECASE)
_HIGH_TITLE = re.compile("high|max|human|expert|best", re.IGNORECASE)


def normalised(scores: Floats, everyones: Floats, environment: str, how: Normalising) -> Floats:
    if isinstance(how, str):
        low, high = (everyones.min(), everyones.max()) if how == "range" else (0, 1)
        # Where all runs tie, all are as good as the best.
        return (scores - low) / (high - low) if high > low else scores * 0 + 1
    if not (known := [name for name in how if name.casefold() == environment.casefold()]):
        raise InputError(f"no normalising scores for {environment or 'runs that name no environment'}")
    low, high = how[known[0]]
    if not math.isfinite(high - low) or high == low:
        raise InputError(f"the normalising scores for {environment} must be two different numbers")
    return (scores - low) / (high - low)


def describe_normalising(how: Normalising) -> str:
    if isinstance(how, str):
        return "0 is the worst run and 1 the best in each environment" if how == "range" else "Scores as logged"
    return "0 and 1 are each environment's normalising scores"


def read_references(path: Path) -> dict[str, tuple[float, float]]:
    """Rows of environment, low and high. Lines above the first such row are titles."""
    text = text_of(path.read_bytes())
    lines = text.splitlines()
    last_line = text.strip().rpartition("\n")[2]
    separator = next((each for each in "\t;," if each in last_line), " ")
    references: dict[str, tuple[float, float]] = {}
    high_first = False
    for number, row in enumerate(csv.reader(lines, delimiter=separator), 1):
        cells = [cell.strip() for cell in row if cell.strip()]
        try:
            name, first, second = cells
            pair = _number(first, separator), _number(second, separator)
        except ValueError as error:
            if cells and (references or (len(cells) == 3 and re.fullmatch(r"[-+\d.,]+", cells[1]))):
                raise InputError(f"{path}, line {number}: expected an environment and two plain numbers") from error
            if len(cells) == 3:
                high_first = bool(_HIGH_TITLE.search(cells[1]) and _LOW_TITLE.search(cells[2]))
        else:
            references[name] = (pair[1], pair[0]) if high_first else pair
    if not references:
        raise InputError(f"{path} has no rows of three cells: environment, low score, high score")
    return references


def _number(text: str, separator: str) -> float:
    """Only between semicolons is a comma surely a decimal mark."""
    return float(text.replace(",", ".") if separator == ";" else text)

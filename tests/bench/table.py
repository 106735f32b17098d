"""How the benchmark prints its figures."""

import statistics
from collections.abc import Mapping, Sequence


def spread(values: Sequence[float], decimals: int = 1) -> str:
    """The median, with the least and the greatest where they differ."""
    if not values:
        return "-"
    figures = statistics.median(values), min(values), max(values)
    median, low, high = (f"{figure:.{decimals}f}" for figure in figures)
    return median if low == high else f"{median} ({low}-{high})"


def print_table(title: str, columns: Mapping[str, Mapping[str, str]], notes: str = "") -> None:
    """Each column has its cells by the labels of the rows."""
    labels = list(dict.fromkeys(label for column in columns.values() for label in column))
    rows = [[title, *columns]]
    rows += [[label, *(column.get(label, "-") for column in columns.values())] for label in labels]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    print()
    for label, *cells in rows:
        padded = (cell.rjust(width + 2) for cell, width in zip(cells, others, strict=True))
        print(label.ljust(first) + "".join(padded))
    print(notes, flush=True)

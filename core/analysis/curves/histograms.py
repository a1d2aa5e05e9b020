"""How a logged histogram changes over training."""

from collections.abc import Sequence

import numpy as np

from ...runs import Floats, Histogram

BANDS = ((0.0, 1.0), (0.05, 0.95), (0.25, 0.75))
"""Nested shares of the values, around the median."""


def quantiles(histograms: Sequence[Histogram], shares: Sequence[float]) -> Floats:
    """A row for each share and a column for each histogram, taking values as even within a bin. NaN where empty."""
    table = np.full((len(shares), len(histograms)), np.nan)
    for column, histogram in enumerate(histograms):
        filled = np.flatnonzero(histogram.counts > 0)
        if len(filled):
            below = np.concatenate([[0], np.cumsum(histogram.counts[filled])])
            ranks = np.column_stack([below[:-1], below[1:]]).ravel() / below[-1]
            values = np.column_stack([histogram.edges[filled], histogram.edges[filled + 1]]).ravel()
            table[:, column] = np.interp(shares, ranks, values)
    return table


def evenly_binned(edges: Floats, counts: Floats, bins: int = 64) -> tuple[Floats, Floats]:
    """Bins of one width. TensorBoard's grow with the value, and drawn as they are would give any bell two humps."""
    low, high, widths = edges[0], edges[-1], np.diff(edges)
    if not high > low:
        margin = abs(low) / 100 or 0.5
        return np.array([low - margin, low + margin]), np.array([counts.sum()])
    if np.allclose(widths, widths[0], rtol=1e-3, atol=0):
        return edges, counts
    even = np.linspace(low, high, bins + 1)
    below = np.interp(even, edges, np.concatenate([[0], np.cumsum(counts)]))
    below[0] = 0
    return even, np.diff(below)

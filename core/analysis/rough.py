"""Estimates, written with no more digits than they deserve."""

from ..base.numbers import number_text


def rough_text(value: float, digits: int = 3) -> str:
    return number_text(float(f"{value:.{digits}g}"))

"""Numbers, sizes and durations as people read them."""

import math
from collections.abc import Sequence

_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


def number_text(value: float, digits: int = 5) -> str:
    if math.isfinite(value) and (1000 <= abs(value) < 1e15) and (value == int(value) or abs(value) >= 10**digits):
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def rough_text(value: float, digits: int = 3) -> str:
    """An estimate, with no more digits than it deserves."""
    text = f"{value:.{digits}g}"
    return text if abs(value) >= 1e9 else number_text(float(text))


def compact_text(value: float) -> str:
    """Three digits, as in 3.07k."""
    rounded = float(f"{value:.3g}")
    for size, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if size <= abs(rounded) < 1e12:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}" if abs(rounded) >= 0.01 or not rounded else _scientific(rounded, 1)


def percent_text(share: float, decimals: int = 0) -> str:
    return f"{share:.{decimals}%}" if math.isfinite(share) else number_text(share)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size_bytes: float) -> str:
    for unit in "B", "kB", "MB", "GB":
        if size_bytes < 999.5:
            return f"{size_bytes:.3g} {unit}"
        size_bytes /= 1000
    return f"{size_bytes:.3g} TB"


def duration_text(seconds: float) -> str:
    if abs(seconds) < 60:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(abs(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (rest, "s")]
    first = next(index for index, (amount, _) in enumerate(parts) if amount)
    return "-" * (seconds < 0) + " ".join(f"{amount} {unit}" for amount, unit in parts[first : first + 2] if amount)


def age_text(seconds: float) -> str:
    """In the largest whole unit."""
    units = (365 * 86_400, "y"), (86_400, "d"), (3600, "h"), (60, "m")
    return next((f"{seconds // size:.0f}{unit}" for size, unit in units if seconds >= size), "now")


def tick_texts(values: Sequence[float], spacing: float) -> list[str]:
    """Labels for evenly spaced ticks: as short as can be while each shows its value to the spacing."""
    largest = max((abs(value) for value in values), default=0.0)
    if not largest or not spacing > 0:
        return [f"{value:g}" for value in values]
    values = [0.0 if abs(value) < spacing * 1e-6 else value for value in values]
    last_digit = math.floor(math.log10(spacing) + 1e-9)
    if abs(spacing / 10**last_digit - round(spacing / 10**last_digit)) > 1e-6:
        last_digit -= 1
    digits = min(max(math.floor(math.log10(largest)) - last_digit + 1, 1), 17)
    if not 1e-3 <= largest < 1e15:
        return [_scientific(value, digits) for value in values]
    for size, suffix in _SUFFIXES:
        if largest >= max(size, 1e4) and digits <= 5:
            return [f"{value / size:.{max(digits, 3)}g}{suffix}" if value else "0" for value in values]
    return [f"{value:,.{max(-last_digit, 0)}f}" for value in values]


def _scientific(value: float, digits: int) -> str:
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}" if value else "0"

"""Small number fields."""

from PySide6.QtWidgets import QSpinBox

from ....core.training.sweeps.plan import MOST_TRIALS


def counter(name: str, value: int, suffix: str = "", zero: str = "") -> QSpinBox:
    """It begins at 1, unless 0 has a meaning, which `zero` names."""
    box = QSpinBox(minimum=0 if zero else 1, maximum=MOST_TRIALS, suffix=suffix)
    box.setSpecialValueText(zero)
    box.setValue(value)
    box.setAccessibleName(name)
    box.setToolTip(name)
    return box

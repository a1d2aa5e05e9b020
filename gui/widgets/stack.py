"""Widgets one above the other, with no gaps."""

from collections.abc import Container

from PySide6.QtWidgets import QVBoxLayout, QWidget


def stack(holder: QWidget, *widgets: QWidget, stretched: Container[QWidget] = ()) -> QWidget:
    """Gives `holder` back."""
    column = QVBoxLayout(holder)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(0)
    for widget in widgets:
        column.addWidget(widget, int(widget in stretched))
    return holder

"""The keys that a focused control keeps although a command has them too. Text fields see to that themselves.

A widget of ours names them in `own_keys`.
"""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QPlainTextEdit,
    QTabBar,
    QTextEdit,
    QWidget,
)

_Key = Qt.Key
_MOVING_KEYS = {_Key.Key_Left, _Key.Key_Right, _Key.Key_Up, _Key.Key_Down, _Key.Key_Home, _Key.Key_End}
_COMMAND_MODIFIERS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
_OWN_KEYS: dict[type[QWidget], set[Qt.Key]] = {
    QAbstractItemView: _MOVING_KEYS | {_Key.Key_Space},
    QComboBox: _MOVING_KEYS | {_Key.Key_Space},
    QAbstractSlider: _MOVING_KEYS,
    QPlainTextEdit: _MOVING_KEYS,  # one that is read-only does not
    QTextEdit: _MOVING_KEYS,
    QTabBar: {_Key.Key_Left, _Key.Key_Right},
    QAbstractButton: {_Key.Key_Space},
}
_OWN_CHORDS: dict[type[QWidget], set[str]] = {
    QComboBox: {"Alt+Up", "Alt+Down"},
    QPlainTextEdit: {f"Ctrl+Shift+{arrow}" for arrow in ("Left", "Right", "Up", "Down")},
}


def keep_own_key(event: QEvent) -> bool:
    """Says whether the event asked about such a key, which then goes to the control."""
    if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
        return False
    focus = QApplication.focusWidget()
    is_own = any(isinstance(focus, kind) and event.key() in keys for kind, keys in _OWN_KEYS.items())
    is_own |= event.key() in getattr(focus, "own_keys", ())
    if event.modifiers() & _COMMAND_MODIFIERS:
        chord = QKeySequence(event.keyCombination()).toString()
        is_own = any(isinstance(focus, kind) and chord in chords for kind, chords in _OWN_CHORDS.items())
    if is_own:
        event.accept()
    return is_own

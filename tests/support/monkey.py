"""Uses the window at random. Clicks and keys enter where the window system's do, so modality and shortcuts hold.

Two things are not left to chance, so that it stays in its folder: a file dialog is answered or cancelled, and a field
that holds a path is overwritten but never edited. Ray, W&B and MLflow are greyed out before it can choose them, and
Open remote is closed as soon as it shows.
"""

import warnings
from collections import Counter
from functools import partial

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QWidget,
)
from shiboken6 import isValid

from support.scripted_app import note

Button, Modifier = Qt.MouseButton, Qt.KeyboardModifier

MOVING_KEYS = ["Up", "Down", "Left", "Right", "Home", "End", "PgUp", "PgDown", "Tab", "Shift+Tab", "Shift+Down"]
KEYS = [*MOVING_KEYS, "Space", "Return", "Esc", "Del", "Backspace", "Ctrl+A", "Ctrl+C", "Menu", "2", "e", "-"]
TEXTS = [
    *["", " ", "0", "1", "2", "3", "16", "-1", "0.5", "1e-3", "1e999", "nan", "auto", "1, 2", "[4, 4]", '{"a": 1}'],
    *["run", "loss", "return", "seed", "lr > 0.005", "seed == 1 and", "flat * 2", "log(flat - 1)", "c1 - c3", "2 s"],
    *["last(loss) > 0", "250k", "90 min", "exit", "ClipAction", "FrameStackObservation(2)"],
    *["CartPole-v1", "Pendulum-v1", "<b>&", "größe 🙂", "(", "*", "\\", "'", "{}", "%s", "x" * 300],
]
"""No address, no module, and no path that leaves the working folder."""
SAVED_NAMES = ["a", "b c", "größe", "a.png", "a.gif", "a.txt", "a.pdf", "a.json"]
MODIFIERS = [*[Modifier.NoModifier] * 4, Modifier.ShiftModifier, Modifier.ControlModifier]
OUTSIDE_SERVICES = {"Ray", "W&&B", "MLflow"}
PROCESSES = {"Processes", "In its own process, which outlives the window"}


class Monkey:
    def __init__(self, window, random, file_changer, logs, saved, with_processes):
        self.commands_run, self.panels_used, self.dialogs_used = Counter(), Counter(), Counter()
        self.actions, self._runs_chosen = Counter(), Counter()
        self._window, self._shell, self._random, self._weather = window, window.shell, random, file_changer
        self._logs, self._saved = logs, saved
        self._barred = OUTSIDE_SERVICES | (set() if with_processes else PROCESSES)
        self._remote_title = self._shell.commands.action("file.open_remote").text().removesuffix("…")
        self._commands = [command for command in self._shell.commands if command.id != "quit.quit"]
        self._shell.commands.action("quit.quit").setVisible(False)
        for command in self._commands:
            action = self._shell.commands.action(command.id)
            action.triggered.connect(lambda _=False, name=command.id: self.commands_run.update([name]))

    @property
    def has_been_around(self):
        """Until it has used every panel and most commands, it hurries on to new ones."""
        return (
            len(self.panels_used) == len(self._window.panels) and len(self.commands_run) > len(self._commands) / 2 + 1
        )

    def next_action(self):
        """Chosen now, and written to the journal. The call that it gives does it."""
        haste = 1 if self.has_been_around else 3
        top = QApplication.activePopupWidget() or QApplication.activeModalWidget()
        dialog = QApplication.activeModalWidget()
        if dialog and dialog.windowTitle() == self._remote_title:
            top, odds = dialog, {self._decline_remote: 1}
        elif isinstance(dialog, QFileDialog):
            top, odds = dialog, {self._answer: 6, self._dismiss: 1, self._change_files: 1}
        elif isinstance(top, QDialog):
            self._grey_out(top)
            self.dialogs_used[type(top).__name__] += 1
            odds = {self._click: 4, self._type: 3, self._press: 2, self._confirm: 4, self._dismiss: 2 * haste}
            odds |= {self._change_files: 1, self._scroll: 0.3}
        elif top:
            self.dialogs_used[type(top).__name__] += 1
            odds = {self._click: 4, self._press: 2, self._type: 1, self._dismiss: 2}
        else:
            top = self._window
            odds = {
                self._command: 36 * haste,
                self._click: 24,
                self._press: 8,
                self._drag: 7,
                self._type: 4,
                self._scroll: 3,
            }
            odds |= {self._hover: 3, self._change_files: 8, self._resize: 0.3, self._choose_run: 5}
            odds[self._drop] = 4 if len(self._shell.workspace.runs) > 3 else 50 * haste
            if any(panel.is_shown and name not in self.panels_used for name, panel in self._window.panels.items()):
                odds[self._click] *= 10
        if not QApplication.activeWindow():
            (QApplication.activeModalWidget() or self._window).activateWindow()
        self._top = top  # PySide gives up a window's handle with the last reference to its widget
        (kind,) = self._random.choices(list(odds), list(odds.values()))
        what, call = kind(top)
        self.actions[name := kind.__name__[1:]] += 1
        note(f"{self.actions.total()} {name} {what}" + ("" if top is self._window else f" in {_name(top)}"))
        return call

    def _grey_out(self, dialog):
        for box in dialog.findChildren(QCheckBox):
            if box.text() in self._barred:
                box.setEnabled(False)
        for choice in dialog.findChildren(QComboBox):
            for row in filter(lambda row: row >= 0, map(choice.findText, self._barred)):
                choice.model().item(row).setEnabled(False)

    def _command(self, _):
        """As a rule one that has run least, so that those that are seldom enabled get their turn."""
        table = self._shell.commands
        enabled = [command.id for command in self._commands if table.action(command.id).isEnabled()]
        if self._random.random() < 0.75 or not self.has_been_around:
            fewest = min(self.commands_run[name] for name in enabled)
            enabled = [name for name in enabled if self.commands_run[name] == fewest]
        if self._random.random() < 0.12:
            enabled = [f"panel.{min(self._window.panels, key=self.panels_used.__getitem__)}"]
        name = self._random.choice(enabled)
        return name, table.action(name).trigger

    def _click(self, top):
        widget, point = self._aim(top)
        button = self._random.choice([*[Button.LeftButton] * 8, Button.RightButton, Button.MiddleButton])
        click = self._random.choice([*[QTest.mouseClick] * 6, QTest.mouseDClick])
        modifier = self._random.choice(MODIFIERS)
        if _holds_path(widget) or (button != Button.LeftButton and isinstance(widget, QLineEdit | QComboBox)):
            button = Button.LeftButton  # the others can paste
        what = f"{click.__name__} {button.name} {modifier.name} {_name(widget)} {point.toTuple()}"
        return what, partial(click, widget.window().windowHandle(), button, modifier, point)

    def _drag(self, top):
        widget, start = self._aim(top)
        handle, modifier = widget.window().windowHandle(), self._random.choice(MODIFIERS)
        end = start + QPoint(self._random.randint(-300, 300), self._random.randint(-100, 100))

        def drag():
            QTest.mousePress(handle, Button.LeftButton, modifier, start)
            for point in (start + end) / 2, end:
                if isValid(handle):
                    QTest.mouseMove(handle, point)
            QTest.mouseRelease(handle if isValid(handle) else top.windowHandle(), Button.LeftButton, modifier, end)

        return f"{modifier.name} {_name(widget)} {start.toTuple()} to {end.toTuple()}", drag

    def _hover(self, top):
        widget, point = self._aim(top)
        return f"{_name(widget)} {point.toTuple()}", partial(QTest.mouseMove, widget.window().windowHandle(), point)

    def _scroll(self, top):
        widget, point = self._aim(top)
        turn, modifier = QPoint(0, self._random.choice([-2400, -120, 120, 2400])), self._random.choice(MODIFIERS)
        scroll = partial(QTest.wheelEvent, widget.window().windowHandle(), QPointF(point), turn, QPoint(), modifier)
        return f"{turn.y()} {modifier.name} {_name(widget)}", scroll

    def _press(self, top):
        keys, focus = KEYS, QApplication.focusWidget()
        if _holds_path(focus) or _holds_path(top.focusWidget()):
            keys = ["Tab", "Return", "Esc"]
        elif top is self._window and self._random.random() < 0.4:
            actions = (self._shell.commands.action(command.id) for command in self._commands)
            keys = [key.toString() for action in actions for key in action.shortcuts()[:1]]
        key = self._random.choice(keys)
        return f"{key} at {_name(focus)}", partial(QTest.keySequence, top.windowHandle(), QKeySequence(key))

    def _type(self, top):
        fields = [*top.findChildren(QLineEdit), *top.findChildren(QPlainTextEdit)]
        fields = [field for field in fields if field.isVisible() and field.isEnabled()]
        if not fields:
            return self._press(top)
        field, text, enter = self._random.choice(fields), self._random.choice(TEXTS), self._random.random() < 0.4

        def type_in():
            field.setFocus()
            field.selectAll()
            if not field.isReadOnly():
                field.insert(text) if isinstance(field, QLineEdit) else field.insertPlainText(text)
            if enter:
                QTest.keyClick(field, Qt.Key.Key_Return)

        return f"{text[:30]!r}{' and Return' * enter} into {_name(field)}", type_in

    def _confirm(self, dialog):
        buttons = [button for button in dialog.findChildren(QPushButton) if button.isVisible()]
        buttons = [button for button in buttons if button.isDefault()] or buttons
        if not buttons:
            return self._dismiss(dialog)
        button = self._random.choice(buttons)
        return button.text(), button.click

    def _dismiss(self, top):
        return "", top.close

    def _decline_remote(self, dialog):
        return "", dialog.reject

    def _answer(self, dialog):
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            path = self._saved / self._random.choice(
                ["a", "b c", "größe", "a.png", "a.gif", "a.txt", "a.pdf", "a.json"]
            )
        else:
            path = self._some_path(dialog.fileMode() == QFileDialog.FileMode.Directory)

        def answer():
            dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()

        return path, answer

    def _drop(self, window):
        paths = [self._some_path(self._random.random() < 0.6) for _ in range(self._random.choice([1, 1, 3]))]
        point, lets_go = self._point_in(window), self._random.random() < 0.9

        def drop():
            data = QMimeData()
            data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
            rest = Qt.DropAction.CopyAction, data, Button.LeftButton, Modifier.NoModifier
            # Qt 6.9 takes only a QPoint for this, and 6.12 warns of one.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                entering = QDragEnterEvent(point, *rest)
            for event in entering, QDropEvent(QPointF(point), *rest) if lets_go else QDragLeaveEvent():
                QApplication.sendEvent(window.windowHandle(), event)

        return " ".join(map(str, paths)), drop

    def _choose_run(self, window):
        """Each in turn, since many commands need a run of one kind."""
        workspace = self._shell.workspace
        if not workspace.shown:
            return self._drop(window)
        run = min(workspace.shown, key=lambda run: self._runs_chosen[run.path.name] + self._random.random())
        self._runs_chosen[run.path.name] += 1
        return run.name, partial(workspace.selection.highlight, [run.id], run.id)

    def _resize(self, window):
        size = self._random.choice([(500, 300), (1280, 720), (1280, 720), (1500, 900)])
        return size, partial(window.resize, *size)

    def _change_files(self, _):
        return self._weather.change(), None

    def _some_path(self, folder):
        """The shallower, the likelier."""
        found = [self._logs, *self._logs.glob("*"), *self._saved.glob("*")]
        if self._random.random() < 0.3:
            found += self._logs.glob("*/*")
        found = sorted(path for path in found if path.is_dir() == folder)
        return self._random.choice([*found, *[self._logs] * 4] if folder else found or [self._logs / "gone"])

    def _aim(self, top):
        """A widget shown, and a point on it in its window. In the main window, the panel that was used least."""
        panels = {name: panel for name, panel in self._window.panels.items() if panel.is_shown}
        if top is self._window and panels and self._random.random() < 0.85:
            name = min(panels, key=lambda name: self.panels_used[name] + self._random.random())
            self.panels_used[name] += 1
            top = panels[name]
        targets = [widget for widget in top.findChildren(QWidget) if _is_target(widget, top)]
        weights = [1 if isinstance(widget, QAbstractButton) else 2 for widget in targets]
        (widget,) = self._random.choices(targets, weights) if targets else [top]
        point = self._point_in(widget)
        if isinstance(view := widget.parent(), QAbstractItemView) and not view.indexAt(point).isValid():
            point.setY(point.y() % 50)
        return widget, widget.mapTo(widget.window(), point)

    def _point_in(self, widget):
        area = widget.visibleRegion().boundingRect()
        offset = QPoint(int(self._random.random() * area.width()), int(self._random.random() * area.height()))
        return area.topLeft() + offset


def _is_target(widget, top):
    return (
        widget.isVisible()
        and widget.window() is top.window()
        and widget.isEnabled()
        and not (widget.layout() or isinstance(widget, QLabel | QMenu))
        and not widget.visibleRegion().isEmpty()
    )


def _holds_path(widget):
    return isinstance(widget, QLineEdit) and widget.text().startswith("/")


def _name(widget):
    if widget is None:
        return "nothing"
    name = widget.accessibleName() or widget.windowTitle() or (isinstance(widget, QAbstractButton) and widget.text())
    if name or not widget.parentWidget():
        return f"{type(widget).__name__}({name or ''})"
    return f"{_name(widget.parentWidget())}.{type(widget).__name__}"

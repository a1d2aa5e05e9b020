"""A form made from settings that describe themselves."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QScrollArea, QTabWidget, QVBoxLayout, QWidget

from ...core.base.errors import InputError
from ...core.training.config.settings import RUN, Setting
from ..shell.theme import SPACE, Theme
from ..widgets.controls import Choice, mark_invalid
from ..widgets.labels import ElidedLabel, tooltip

LABEL_LETTERS = 20

Rule = Callable[[dict[str, Any]], object]
"""Raises InputError for a change that is not allowed, although its value is well formed."""


class Field:
    """A setting's label and editor. Whatever the editor, the value is text, as after `--set`."""

    def __init__(self, setting: Setting, on_edit: Callable[[str], object]) -> None:
        self.setting = setting
        self.label = ElidedLabel()
        self.label.setText(setting.name)
        self.label.setFixedWidth(LABEL_LETTERS * self.label.fontMetrics().horizontalAdvance("e"))
        self.editor: QCheckBox | Choice[str] | QLineEdit
        if setting.kind == "bool":
            self.editor = QCheckBox()
            self.editor.toggled.connect(lambda checked: on_edit(setting.format(checked)))
        elif setting.choices:
            self.editor = Choice(setting.name, {choice: choice for choice in setting.choices}, on_edit)
        else:
            self.editor = QLineEdit()
            self.editor.textChanged.connect(on_edit)
        self.editor.setAccessibleName(setting.name)
        for widget in self.label, self.editor:
            widget.setToolTip(tooltip(setting.help or setting.name))

    def show_text(self, text: str) -> None:
        with QSignalBlocker(self.editor):
            if isinstance(self.editor, QCheckBox):
                self.editor.setChecked(text == self.setting.format(True))
            elif isinstance(self.editor, Choice):
                self.editor.show_value(text)
            else:
                self.editor.setText(text)
                self.editor.setCursorPosition(0)


class SettingsForm(QWidget):
    """The main settings on top, and a tab for each other group. What differs from the base values is marked."""

    edited = Signal()

    def __init__(self, theme: Theme, main: Collection[str] = ("lr",)) -> None:
        """The settings of the group "Run" are main ones too."""
        super().__init__()
        self._theme, self._main = theme, main
        self.fields: dict[str, Field] = {}
        self.changes: dict[str, Any] = {}
        """The valid values that differ from the base."""
        self.errors: dict[str, str] = {}
        self.texts: dict[str, str] = {}
        """What the user entered. It stays when other settings or base values are offered."""
        self._base: Mapping[str, Any] = {}
        self._rule: Rule | None = None
        self._groups: list[str] = []
        self._top = QWidget()
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Groups of settings")
        self.tabs.setMinimumHeight(15 * SPACE)
        self.hint = ElidedLabel(tone="muted")
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addWidget(self._top)
        self._column.addWidget(self.tabs, 1)
        self._column.addWidget(self.hint)
        self._column.addStretch()

    @property
    def values(self) -> dict[str, Any]:
        return {**self._base, **self.changes}

    def offer(
        self, settings: Mapping[str, Setting], base: Mapping[str, object] | None = None, rule: Rule | None = None
    ) -> None:
        """Where `base` has no value, the setting's default counts."""
        self._base = {name: each.parse((base or {}).get(name, each.default)) for name, each in settings.items()}
        self._rule = rule
        if list(settings.values()) != [field.setting for field in self.fields.values()]:
            self._build(settings)
        self.enter(self.texts)

    def enter(self, texts: Mapping[str, str]) -> None:
        """As if the user had entered these and nothing else."""
        self.texts = dict(texts)
        for name, field in self.fields.items():
            field.show_text(self.texts.get(name, self.base_text(name)))
        self._judge()

    def base_text(self, name: str) -> str:
        return self.fields[name].setting.format(self._base[name])

    def reveal(self, name: str) -> None:
        field = self.fields[name]
        if not self._is_main(field.setting):
            self.tabs.setCurrentIndex(self._groups.index(field.setting.group))
        field.editor.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusIn:
            self.hint.setText(next((each.setting.help for each in self.fields.values() if each.editor is watched), ""))
        return False

    def _is_main(self, setting: Setting) -> bool:
        return setting.group == RUN or setting.name in self._main

    def _build(self, settings: Mapping[str, Setting]) -> None:
        self.fields = {name: self._make_field(setting) for name, setting in settings.items()}
        self.hint.setText("")
        top = _grid([field for field in self.fields.values() if self._is_main(field.setting)])
        self._column.replaceWidget(self._top, top)
        for old in self._top, *map(self.tabs.widget, range(self.tabs.count())):
            if old:
                old.hide()
                old.deleteLater()
        self._top = top
        self.tabs.clear()
        groups: dict[str, list[Field]] = {}
        for field in self.fields.values():
            if not self._is_main(field.setting):
                groups.setdefault(field.setting.group, []).append(field)
        for group, fields in groups.items():
            page = QScrollArea(widgetResizable=True)
            page.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            page.setWidget(_grid(fields, top_margin=SPACE))
            self.tabs.addTab(page, group)
        self._groups = list(groups)
        self.tabs.setVisible(bool(groups))

    def _make_field(self, setting: Setting) -> Field:
        field = Field(setting, lambda text: self._edit(setting.name, text))
        field.editor.installEventFilter(self)
        return field

    def _edit(self, name: str, text: str) -> None:
        self.texts[name] = text
        if text == self.base_text(name):
            del self.texts[name]
        self._judge()

    def _judge(self) -> None:
        self.changes, self.errors = {}, {}
        for name in filter(self.texts.__contains__, self.fields):
            try:
                if (value := self.fields[name].setting.parse(self.texts[name])) != self._base[name]:
                    if self._rule:
                        self._rule({name: value})
                    self.changes[name] = value
            except InputError as error:
                self.errors[name] = str(error)
        self._mark()
        self.edited.emit()

    def _mark(self) -> None:
        colours, marked_groups = self._theme.colours, set()
        for name, field in self.fields.items():
            colour = colours.bad if name in self.errors else colours.accent if name in self.changes else ""
            # A mark beside the colour, which is never the only cue.
            field.label.setText(f"{name} •" if colour else name)
            if (style := colour and f"QLabel {{ color: {colour}; }}") != field.label.styleSheet():
                field.label.setStyleSheet(style)
            mark_invalid(field.editor, name in self.errors)
            if colour and not self._is_main(field.setting):
                marked_groups.add(field.setting.group)
        for index, group in enumerate(self._groups):
            self.tabs.setTabText(index, f"{group} •" if group in marked_groups else group)


def _grid(fields: list[Field], top_margin: int = 0) -> QWidget:
    """Two fields a line, or one where nested names, such as `agent.actor.class_name`, would be cut."""
    nested = [field.label for field in fields if "." in field.setting.name]
    widest = max((label.fontMetrics().horizontalAdvance(f"{label.text()} •") for label in nested), default=0)
    is_wide = any(widest > label.maximumWidth() for label in nested)
    per_line = 1 if is_wide else 2
    body = QWidget()
    grid = QGridLayout(body)
    grid.setContentsMargins(0, top_margin, 0, 0)
    grid.setHorizontalSpacing(SPACE // 2)
    grid.setVerticalSpacing(SPACE - 2)
    for position, field in enumerate(fields):
        line, side = divmod(position, per_line)
        if is_wide:
            field.label.setFixedWidth(min(widest + SPACE, 5 * field.label.maximumWidth() // 2))
        grid.addWidget(field.label, line, 3 * side)
        grid.addWidget(field.editor, line, 3 * side + 1)
        grid.setColumnStretch(3 * side + 1, 1)
    grid.setColumnMinimumWidth(2, 2 * SPACE if min(len(fields), per_line) > 1 else 0)
    grid.setRowStretch(grid.rowCount(), 1)
    return body

"""The page of the window's commands. It needs a `QApplication`."""

from PySide6.QtGui import QKeySequence

from rollscope.gui.shell.commands import SUBMENUS, Menu
from rollscope.gui.window.window import Window

from .markdown import document, escaped, link, table

INTRODUCTION = """\
Every command is in a menu and in the palette (<kbd>Ctrl+K</kbd>), so all can be reached without a mouse. On macOS, Ctrl
stands for Command. A panel's name in the View menu shows that panel and goes to it. The Curves menu acts on the plot
that last had the focus."""
CONTROLS = [
    ("Any control", ["Tab", "Shift+Tab"], "Go to the next or previous control shown, in reading order"),
    ("A row", ["Enter"], "What a double click does"),
    ("A legend's group, a training's card", ["Enter"], "What a click does"),
    ("A run in the list", ["Space"], "Show or hide it"),
    ("A table", ["Left", "Right"], "Choose a column"),
    ("A chart of hparams", ["Up", "Down"], "Highlight the run with the next higher or lower metric"),
    ("", ["Left", "Right"], "Choose an axis of the parallel coordinates. In the scatter plot, go from run to run"),
    ("", ["Shift+arrow"], "Start, stretch or shrink a brush"),
    ("", ["Delete"], "Clear the brush of that axis"),
    ("", ["Esc"], "Clear all brushes"),
    ("The map of layers", ["arrows"], "Go through layers and checkpoints, and give the value there"),
]
"""The keys that widgets handle by themselves, which the command table does not know."""


def page():
    window = Window(remember=False)
    try:
        commands = list(window.shell.commands)
    finally:
        window.close()
        window.deleteLater()
    sections = {menu.replace("&", ""): _menu(menu, commands) for menu in Menu}
    sections["Within a control"] = table(["On", "Keys", "Do"], [(on, _keys(keys), do) for on, keys, do in CONTROLS])
    blocks = [block for title, body in sections.items() for block in (f"## {title}", body)]
    return document("Keys and menus", INTRODUCTION, " · ".join(map(link, sections)), *blocks)


def _menu(menu, commands):
    sections = {}
    for command in (each for each in commands if each.menu is menu):
        section = command.section or command.id.partition(".")[0]
        title = " > ".join(filter(None, [SUBMENUS.get((menu, section)), command.title]))
        # Of a standard key, only the first binding is the same on every platform.
        keys = [QKeySequence(key).toString() for key in command.keys]
        sections.setdefault(section, []).append((escaped(title), _keys(keys)))
    in_order = sorted(sections, key=lambda section: section == "quit")
    return table(["Command", "Keys"], [row for section in in_order for row in sections[section]])


def _keys(keys):
    return ", ".join(f"<kbd>{escaped(key)}</kbd>" for key in keys)

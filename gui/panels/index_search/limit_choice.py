"""How long a search goes on."""

from PySide6.QtWidgets import QWidget

from ....core.index_search.jobs import Limit
from ...widgets.controls import Choice
from ...widgets.dialogs import TextPrompt, show_dialog

USUAL = (Limit(), Limit(seconds=20), Limit(seconds=60), Limit(seconds=600), Limit(iterations=100))
PROMPT = "A time or a number of iterations, such as 90 s, 5 min, 2 h or 250 iterations:"


class LimitChoice(Choice[Limit | None]):
    def __init__(self, window: QWidget) -> None:
        super().__init__("How long to search", {}, self._take_pick)
        self._window = window
        self.set_limit(Limit())

    def set_limit(self, limit: Limit) -> None:
        self.limit = limit
        self.offer({each: str(each) for each in (*USUAL, limit)} | {None: "Other…"})
        self.show_value(limit)

    def _take_pick(self, limit: Limit | None) -> None:
        self.set_limit(limit or self.limit)
        if limit is None:
            title = self.accessibleName()
            show_dialog(TextPrompt(self._window, title, PROMPT, "", lambda text: self.set_limit(Limit.parse(text))))

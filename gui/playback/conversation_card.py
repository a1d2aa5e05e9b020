"""One text episode: its reward, each reward function's part, its flags and its turns."""

from PySide6.QtWidgets import QSizePolicy, QWidget

from ...core.episodes.playback import Playhead
from ...core.episodes.text.labels import flags_text, outcome_text, parts_text, rank_text
from ...core.episodes.text.table import Conversation
from ..shell.theme import SPACE, Theme, small_font
from ..widgets.labels import ElidedLabel, Label
from ..widgets.stack import stack
from .turns import TurnsView


class ConversationCard(QWidget):
    def __init__(self, theme: Theme, playhead: Playhead) -> None:
        super().__init__()
        self.outcome, self.parts, self.flags = (
            ElidedLabel(),
            Label(tone="muted", wrap=True),
            ElidedLabel(tone="warning"),
        )
        self.parts.setFont(small_font(self.font()))
        for label in self.outcome, self.parts, self.flags:
            label.setContentsMargins(SPACE, SPACE // 4, SPACE, SPACE // 4)
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.turns = TurnsView(theme, playhead, "Turns")
        stack(self, self.outcome, self.parts, self.turns, self.flags, stretched=[self.turns])
        self.setFocusProxy(self.turns)

    def show_conversation(
        self, conversation: Conversation, pattern: str, with_prompt: bool = True, with_rank: bool = True
    ) -> None:
        outcome = " · ".join(filter(None, (outcome_text(conversation), rank_text(conversation) * with_rank)))
        self.show_labels(outcome, parts_text(conversation), flags_text(conversation))
        turns = conversation.turns if with_prompt else conversation.answer
        first = 0 if with_prompt else len(conversation.prompt)
        self.turns.show_frames([[turn] for turn in turns], pattern, conversation.notes, first)

    def show_labels(self, outcome: str = "", parts: str = "", flags: str = "") -> None:
        for label, text in (self.outcome, outcome), (self.parts, parts), (self.flags, flags):
            label.setText(text)
            label.setVisible(bool(text))

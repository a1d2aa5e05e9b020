"""Says which episode is shown: its kind, its distance from the cursor, and its run."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QSizePolicy, QWidget

from ....core.episodes.kinds import EpisodeKind, kind_text
from ...shell.theme import SPACE
from ...widgets.labels import ElidedLabel, Label

_EXPLANATIONS = {
    EpisodeKind.TRAINING: "Played in training, while the policy explored and learnt",
    EpisodeKind.EVALUATION: "Played apart from training, to measure the policy",
    EpisodeKind.ROLLOUT: "Played afterwards, by a checkpoint",
    EpisodeKind.WHAT_IF: "Branched off another episode, and played on by a checkpoint",
    EpisodeKind.DATASET: "Stored in a dataset or a replay buffer",
    None: "Nothing in the run's folder says whether it shows training or an evaluation",
}


class EpisodeHeader(QWidget):
    """The run's name gives way first. It keeps its height, so that no control moves when a button appears."""

    def __init__(self, *buttons: QPushButton) -> None:
        super().__init__()
        self.kind, self.position, self.run_name = (
            Label(kind="title"),
            ElidedLabel(tone="muted"),
            ElidedLabel(tone="muted"),
        )
        self.position.gives_way = Qt.TextElideMode.ElideRight
        self.run_name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.run_name.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.setFixedHeight(self.fontMetrics().height() + SPACE + 2)
        row = QHBoxLayout(self)
        row.setContentsMargins(SPACE, 0, SPACE // 2, SPACE // 2)
        row.setSpacing(SPACE)
        row.addWidget(self.kind)
        row.addWidget(self.position)
        row.addWidget(self.run_name, 1)
        for button in buttons:
            button.setObjectName("small")
            row.addWidget(button)

    def show_episode(self, kind: EpisodeKind | None, position: str, run_name: str) -> None:
        self.kind.setText(kind_text(kind).capitalize())
        self.kind.setToolTip(_EXPLANATIONS[kind])
        self.position.setText(position)
        self.run_name.setText(run_name)

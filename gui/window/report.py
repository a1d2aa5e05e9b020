"""Export report…: which plots and clips go into the file."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDialogButtonBox, QGridLayout, QLineEdit, QPlainTextEdit, QVBoxLayout

from ...core.base.numbers import counted
from ...core.base.safe_names import safe_file_name
from ...core.episodes.episode import episode_title
from ...core.report.clips import ReportClip, last_clips
from ...core.report.plots import MOST_DEFAULT_PLOTS, offered_plots
from ...core.report.writing import ReportContents, write_report
from ...core.runs import KeptEpisode, Video
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.dialogs import Dialog, ask_where_to_save
from ..widgets.labels import Label
from ..widgets.tick_list import TickList


class ReportDialog(Dialog):
    """For the runs that are shown."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window)
        self.setWindowTitle("Export report")
        self.resize(820, 560)
        self._shell, workspace = shell, shell.workspace
        self._runs = runs = workspace.shown
        self.title = QLineEdit(placeholderText="Title")
        self.title.setAccessibleName("Title")
        self.introduction = QPlainTextEdit(tabChangesFocus=True)
        self.introduction.setPlaceholderText("What the reader should know first")
        self.introduction.setAccessibleName("Introduction")
        self.introduction.setFixedHeight(5 * self.fontMetrics().lineSpacing())
        self._plots = offered_plots(runs, pinned=workspace.curves.pinned)
        self.plots = TickList("Plots", self._plots[:MOST_DEFAULT_PLOTS])
        self.plots.offer({plot: plot.title for plot in self._plots})
        in_view = self._clips_in_view()
        self._clips = list(dict.fromkeys([*in_view, *last_clips(runs)]))
        self.clips = TickList("Clips", in_view)
        self.clips.offer({it: f"{workspace.names.of(it.run)} · {episode_title(it.episode)}" for it in self._clips})
        self.notes = QCheckBox("With my notes and tags on runs")
        self.notes.setChecked(True)
        lists = QGridLayout()
        lists.addWidget(Label("Plots"), 0, 0)
        lists.addWidget(
            Label("Clips: those in view, and each run's last" if self._clips else "No run has a clip"), 0, 1
        )
        lists.addWidget(self.plots, 1, 0)
        lists.addWidget(self.clips, 1, 1)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.export_button = buttons.addButton("Export…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        about = (
            f"One HTML file on the {counted(len(runs), 'run')} shown, with the comparison, what differs and the "
            "doctor's findings. Paths, host names and user names are taken out."
        )
        column = QVBoxLayout(self)
        column.setSpacing(SPACE)
        for widget in Label(about, wrap=True), self.title, self.introduction:
            column.addWidget(widget)
        column.addLayout(lists, 1)
        column.addWidget(self.notes)
        column.addWidget(buttons)

    def accept(self) -> None:
        shell, workspace = self._shell, self._shell.workspace
        annotation, grouping = workspace.selection.annotation, workspace.grouping
        report = ReportContents(
            self._runs,
            [plot for plot in self._plots if plot in self.plots.ticked],
            [clip for clip in self._clips if clip in self.clips.ticked],
            self.title.text().strip(),
            self.introduction.toPlainText().strip(),
            {run.id: annotation(run.id).whole_note for run in self._runs if self.notes.isChecked()},
            grouping.groups,
            dict(workspace.colours.numbers),
            grouping.centre,
            grouping.band,
            lambda run, kept, progress: workspace.replays.video(run, kept, progress, values=False),
        )

        def write(path: Path) -> None:
            def tell(left_out: list[str]) -> None:
                shell.notify(" ".join([f"Saved {path}", *left_out]), "bad" if left_out else "good")

            shell.jobs.run(lambda progress: write_report(report, path, progress), tell, label=f"Saving {path.name}")

        super().accept()
        name = safe_file_name(report.title or "report")
        ask_where_to_save(shell.window, "Export the report", name, {"html": "Web page"}, write)

    def _clips_in_view(self) -> list[ReportClip]:
        """The one in the Replay panel, and those that were put side by side."""
        workspace, runs = self._shell.workspace, {run.id: run for run in self._runs}
        found: list[tuple[str, object]] = [
            (each.run_id, each.kept or each.video) for each in workspace.side_by_side.pinned
        ]
        if (current := workspace.current) and (mark := workspace.episodes.mark(current)):
            found.insert(0, (current.id, mark.item))
        return [ReportClip(runs[key], it) for key, it in found if key in runs and isinstance(it, Video | KeptEpisode)]

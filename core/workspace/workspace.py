"""All the state that panels share. A panel reaches another only through it, or through the command table."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from ..episodes.playback import Playhead
from .alerts import Alerts
from .background import InlineTask, LatestTask, Post
from .checkpoint_pairs import CheckpointComparison
from .diagnoses import Diagnoses
from .grouper import Grouper
from .grouping import Grouping
from .names import ShortNames
from .open_runs import OpenRuns
from .plots.curve_plots import CurvePlots
from .plots.incidents import IncidentTracker
from .plots.step_range import SelectedStepRange
from .replay.cursor_episodes import CursorEpisodes
from .replay.episode_tables import EpisodeTables
from .replay.frame_marks import FrameMarks
from .replay.replays import KeptReplays
from .replay.side_by_side import SideBySideSelection
from .replay.text_view import TextView

if TYPE_CHECKING:
    from .training.plugins import LoadedPlugins
    from .training.sweeps import Sweeps
    from .training.trainings import Trainings


class Workspace(OpenRuns):
    """The open runs, and one small object for each thing that several panels show. It needs no Qt.

    :param on_update: Called from any thread when `catch_up` has something to take in.
    :param new_task: Makes a runner for slow work, such as grouping. By default that work is done on the spot.
    :param post: Makes a call on the workspace's thread. By default the next `catch_up` does.
    """

    def __init__(
        self,
        on_update: Callable[[], None] = lambda: None,
        new_task: Callable[[], LatestTask] = InlineTask,
        post: Post | None = None,
    ) -> None:
        super().__init__(on_update, post)
        self.grouping = Grouping()
        self.grouper = Grouper(self, self.grouping, new_task())
        self.names = ShortNames(self, self.grouping, new_task())
        self.curves = CurvePlots()
        self.incidents = IncidentTracker(self, new_task())
        self.diagnoses = Diagnoses(self, new_task())
        self.alerts = Alerts(self, self.diagnoses, new_task())
        self.step_range = SelectedStepRange()
        self.episodes = CursorEpisodes(self.cursor, EpisodeTables(new_task()))
        self.runs_changed.connect(self._forget_closed_runs)
        self.replays = KeptReplays()
        self.playhead = Playhead()
        self.frame_marks = FrameMarks()
        self.text_view = TextView()
        self.side_by_side = SideBySideSelection(self, self.names, self.episodes, self.playhead, self.frame_marks)
        self.checkpoint_comparison = CheckpointComparison()

    def _forget_closed_runs(self) -> None:
        self.episodes.keep_only(self.runs)

    # These are imported on first use, so that the window's logo shows before the training modules are.

    @cached_property
    def trainings(self) -> "Trainings":
        from .training.trainings import Trainings

        return Trainings(self)

    @cached_property
    def sweeps(self) -> "Sweeps":
        from .training.sweeps import Sweeps

        return Sweeps(self)

    @cached_property
    def plugins(self) -> "LoadedPlugins":
        from .training.plugins import LoadedPlugins

        return LoadedPlugins()

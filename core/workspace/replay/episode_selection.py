"""Which episode is shown."""

from ...episodes.alignment import Mark
from ...runs import Run, Status, Video
from ..open_runs import OpenRuns


class EpisodeSelection:
    """The episode shown is the training cursor's. New ones take its place, unless the user has taken hold of it."""

    def __init__(self, workspace: OpenRuns) -> None:
        self._workspace = workspace
        self.run: Run | None = None
        self.mark: Mark[Video] | None = None
        self.is_live = False
        """Whether the episode came on because the cursor follows a run that is still recording."""
        self.has_newer = False
        """Whether the cursor stopped following so that the user could keep this episode."""
        self._held = False
        self._fully_read = False
        workspace.cursor.changed.connect(self._let_go)

    @property
    def video(self) -> Video | None:
        return self.mark.item if self.mark else None

    def hold(self) -> None:
        if self.run and not self._held:
            self._held = True
            self._workspace.selection.make_current(self.run.id)

    def catch_up(self) -> None:
        workspace, before, shown = self._workspace, self.run, self.video
        self.run = run = workspace.current
        self.mark = mark = workspace.cursor.episode(run) if run else None
        if run and mark and mark.item != shown:
            following = workspace.cursor.moment is None
            is_new = bool(before and before.id == run.id and mark.item not in before.videos + before.superseded_videos)
            if self._held and is_new and shown and shown in run.videos + run.superseded_videos:
                workspace.cursor.choose(run, shown)
                self.mark, self.has_newer = workspace.cursor.episode(run), following
            else:
                self._let_go()
                self.is_live = following and (run.status == Status.RUNNING or (is_new and self._fully_read))
        self._fully_read = workspace.loading is None

    def _let_go(self) -> None:
        self._held = self.has_newer = False

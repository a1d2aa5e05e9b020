"""Which episode is shown."""

from ...episodes.alignment import Mark
from ...episodes.kinds import Playable
from ...runs import Run, Status, Video
from ..workspace import Workspace
from .cursor_episodes import FoundEpisode


class EpisodeSelection:
    """The episode shown is the training cursor's. New ones take its place, unless the user has taken hold of it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.run: Run | None = None
        self.found = FoundEpisode()
        self.is_live = False
        """Whether the episode came on because the cursor follows a run that is still recording."""
        self.has_newer = False
        """Whether the cursor stopped following so that the user could keep this episode."""
        self._held = False
        self._fully_read = False
        self._asked_of: str | None = None
        workspace.cursor.changed.connect(self._let_go)
        workspace.cursor.moved.connect(self.ask)

    @property
    def mark(self) -> Mark[Playable] | None:
        return self.found.mark

    @property
    def item(self) -> Playable | None:
        return self.mark.item if self.mark else None

    @property
    def is_asked_for(self) -> bool:
        """A replay makes the environment that the folder names, which opening or picking a run must not."""
        return self.run is not None and self.run.id == self._asked_of

    def ask(self) -> None:
        """The user wants the episodes of the current run."""
        if run := self._workspace.current:
            self._asked_of = run.id

    def hold(self) -> None:
        if self.run and not self._held:
            self._held = True
            self._workspace.selection.make_current(self.run.id)

    def catch_up(self, is_done: bool) -> None:
        """`is_done` says that the episode shown is open, and not playing."""
        workspace, episodes, before, shown = self._workspace, self._workspace.episodes, self.run, self.item
        self.run = run = workspace.current
        if run:
            episodes.read_ahead(run)
            if any(map(run.path.is_relative_to, [*workspace.trainings.started_folders, *workspace.sweeps.queues])):
                self.ask()
        found, moved_on = episodes.find(run) if run else FoundEpisode(), False
        if run and shown and episodes.has_later(run) and found.mark and found.mark.item == shown:
            if self._held and workspace.cursor.moment is None:
                self._keep(run, shown)
            elif is_done and not self._held:
                episodes.move_on(run)
                moved_on = True
            found = episodes.find(run)
        self.found = found
        if run and found.mark and (item := found.mark.item) != shown:
            following = workspace.cursor.moment is None
            known = before.videos + before.superseded_videos if before and before.id == run.id else None
            is_new = isinstance(item, Video) and known is not None and item not in known and not run.dataset
            if self._held and is_new and shown and shown in run.videos + run.superseded_videos:
                self._keep(run, shown)
                self.found = episodes.find(run)
            else:
                self._let_go()
                self.is_live = following and (
                    run.status == Status.RUNNING or ((is_new or moved_on) and self._fully_read)
                )
        self._fully_read = workspace.loading is None

    def _keep(self, run: Run, shown: Playable) -> None:
        following = self._workspace.cursor.moment is None
        with self._workspace.cursor.moved.blocked():
            self._workspace.cursor.choose(run, shown)
        self.has_newer = following

    def _let_go(self) -> None:
        self._held = self.has_newer = self.is_live = False

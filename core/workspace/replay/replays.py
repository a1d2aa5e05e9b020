"""Replays of kept episodes, with the outside code that the user has allowed in this window."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from psygnal import Signal

from ...base.errors import InputError
from ...base.plugins import loaded_plugins
from ...base.progress import Progress
from ...formats.video.source import Frame
from ...runs import KeptEpisode, Run, Video


class KeptReplays:
    """Only `allow` is for the workspace's thread. The rest imports Gymnasium and waits, so it is for workers."""

    allowed_more = Signal()

    def __init__(self) -> None:
        self.allowed: set[str] = set()
        """Outside code, in the words in which the user was asked. Rollouts add to it too."""
        self._rendering: dict[KeptEpisode, threading.Lock] = {}

    def allow(self, code: Iterable[str]) -> None:
        self.allowed.update(code)
        self.allowed_more.emit()

    def code_to_allow(self, run: Run, kept: KeptEpisode) -> list[str]:
        """What a replay would run that the user has not allowed. One that is cached runs nothing."""
        from ...replay.replaying import cached_replay

        if cached_replay(run, kept):
            return []
        return [code for code in _outside_code(run, kept) if code not in self.allowed]

    def checkpoint_code_to_allow(self, run: Run, kept: KeptEpisode) -> list[str]:
        """What its values would take, such as the pickles in a model's zip."""
        return [code for code in _checkpoint_code(run, kept) if code not in self.allowed]

    def video(
        self,
        run: Run,
        kept: KeptEpisode,
        progress: Progress,
        *,
        values: bool,
        on_first_frame: Callable[[Frame], None] | None = None,
    ) -> Video:
        """Renders it unless it is cached. With `values`, its signals have those of the nearest checkpoint."""
        from ...replay.replaying import replay_episode
        from ...training.jobs.trust import Consent

        if code := self.code_to_allow(run, kept):
            raise InputError(
                f"An episode of {run.name} needs code from outside Rollscope: {'; '.join(code)}. "
                "Open it in the Replay panel to allow that."
            )
        needed = _outside_code(run, kept)
        consent = Consent(tuple(loaded_plugins()), trust=bool(needed) and self.allowed.issuperset(needed))
        with self._alone_with(kept, progress):
            video = replay_episode(run, kept, consent, progress, on_first_frame=on_first_frame, values=False)
        if not values:
            return video
        needed = _checkpoint_code(run, kept)
        trusted = bool(needed) and self.allowed.issuperset(needed)
        return replay_episode(run, kept, consent, progress, trusts_checkpoint=trusted)

    @contextmanager
    def _alone_with(self, kept: KeptEpisode, progress: Progress) -> Iterator[None]:
        """Two panels often want the same episode. The second then finds it in the cache."""
        lock = self._rendering.setdefault(kept, threading.Lock())
        while not lock.acquire(timeout=0.05):
            progress.check()
        try:
            yield
        finally:
            lock.release()


def _outside_code(run: Run, kept: KeptEpisode) -> list[str]:
    from ...replay.replaying import outside_code_of
    from ...training.jobs.trust import Consent

    return outside_code_of(run, kept, Consent(tuple(loaded_plugins())))


def _checkpoint_code(run: Run, kept: KeptEpisode) -> list[str]:
    from ...policies.registry import saved_policy
    from ...replay.values import nearest_checkpoint

    checkpoint = nearest_checkpoint(run, kept)
    try:
        return saved_policy(checkpoint.file, run, loaded_plugins()).without_env().outside_code() if checkpoint else []
    except (InputError, OSError):  # the replay's signals say why it has no values
        return []

"""A run's episodes as scripts and commands see them: listed, and opened one at a time."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from ..base.progress import Progress
from ..episodes.datasets.frames import DatasetFrames
from ..episodes.episode import open_episode
from ..episodes.table import LENGTH, RETURN, STEP, Episodes
from ..episodes.text.listing import TEXT_COLUMNS
from ..formats.video.source import FrameSource
from ..runs import KeptEpisode, Run, Video
from ..runs.kept import EVAL_TAG, TRAIN_TAG, why_not_kept
from ..runs.signals import EpisodeSignals
from ..runs.text_episode import Turn

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class OpenedEpisode:
    """An episode's frames and signals. Close it, or use it in a `with` block.

    :param frames: A sequence of H x W x 3 arrays, one more than its steps, decoded as they are asked for.
    :param signals: Its `rewards`, `actions`, `observations`, `counters`, `values` and `action_probabilities`. None for
        a bare video. For a replay, `details["values_label"]` names the checkpoint behind the last two.
    """

    frames: FrameSource
    signals: EpisodeSignals | None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def camera(self, name: str, frame: int) -> NDArray[Any]:
        """One camera's picture in an episode of a dataset, as it is stored. `frames` has them all in a grid.

        :param name: Its key in the dataset, such as `"observation.images.top"`.
        :param frame: From 0.
        """
        cameras = self.frames.cameras if isinstance(self.frames, DatasetFrames) else []
        if not (isinstance(self.frames, DatasetFrames) and name in cameras):
            raise InputError(f"there is no camera {name!r}: this episode has {cameras or 'none by name'}")
        return self.frames.picture(name, range(len(self.frames))[frame])

    def close(self) -> None:
        """Lets go of the video's file."""
        self.frames.close()


@dataclass(frozen=True)
class ListedEpisode:
    """One of a run's episodes. What its log does not say is None.

    :param index: Its place in the run's list, as `rollscope episodes` prints it.
    :param tag: `"train"` for a training episode, `"dataset"` for a dataset's, or its video's tag, as `"eval"`.
    :param step: Where it lies on the run's curves. For a training episode, that is where it ended.
    :param length: Its number of steps.
    :param episode_return: The sum of its rewards.
    :param superseded: Whether a resume went back to a checkpoint from before it.
    :param number: In a dataset, the number by which its own library knows it.
    :param mark: In a dataset, `"good"` or `"bad"` if you have marked it so.
    :param problem: Why an episode of a dataset could not be read.
    """

    index: int
    tag: str | None
    step: int | None
    length: int | None
    episode_return: float | None
    superseded: bool
    _run: Run = field(repr=False, compare=False)
    _source: Video | KeptEpisode | None = field(repr=False)
    _: KW_ONLY
    number: int | None = None
    mark: str | None = None
    problem: str = ""
    _turns: Callable[[], list[Turn]] | None = field(default=None, repr=False, compare=False)

    @property
    def turns(self) -> list[Turn]:
        """Of a text episode, the prompt's and then the answer's, each with a `role` and a `text`. Else empty."""
        return self._turns() if self._turns else []

    @property
    def playable(self) -> bool:
        """Whether the run has its frames, its text, or what repeats it."""
        return bool(self._source or self._turns)

    def open(
        self,
        *,
        plugins: Iterable[str | PathLike[str]] = (),
        trust: bool = False,
        env: Callable[..., Any] | None = None,
        values: bool = True,
    ) -> OpenedEpisode:
        """Its `frames` and `signals`, for a `with` block. A replay that differs from the original raises `InputError`.

        :param plugins: Files that register or define its environment.
        :param trust: Run the outside code that the run names, a checkpoint's pickles included.
        :param env: A function that makes the environment, in place of what the run names.
        :param values: Whether to add the values and action probabilities of the nearest checkpoint to a replay.
        """
        if isinstance(source := source_of(self), KeptEpisode):
            from ..training.jobs.trust import Consent
            from .replaying import replay_episode

            consent = Consent(tuple(Path(file).expanduser().resolve() for file in plugins), trust)
            source = replay_episode(self._run, source, consent, values=values, trusts_checkpoint=trust, env=env)
        opened = open_episode(source)
        if opened.signals_problem:
            warnings.warn(opened.signals_problem, stacklevel=2)
        return OpenedEpisode(opened.frames, opened.signals)


class EpisodeList(Sequence[ListedEpisode]):
    """A run's episodes in order of step: a sequence of `ListedEpisode`, each made only when it is asked for."""

    def __init__(self, _run: Run, _table: Episodes, _superseded: bool) -> None:
        self._run, self._table = _run, _table
        rows = np.lexsort((_table.columns[STEP], _table.superseded))
        self._rows = rows if _superseded else rows[~_table.superseded[rows]]

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<{len(self):,} episodes of {self._run.name!r}>"

    def __iter__(self) -> Iterator[ListedEpisode]:
        return self._some(range(len(self)))

    @overload
    def __getitem__(self, index: int) -> ListedEpisode: ...
    @overload
    def __getitem__(self, index: slice) -> list[ListedEpisode]: ...
    def __getitem__(self, index: int | slice) -> ListedEpisode | list[ListedEpisode]:
        chosen = range(len(self))[index]
        found = list(self._some([chosen] if isinstance(chosen, int) else chosen))
        return found[0] if isinstance(chosen, int) else found

    def table(self, *, flags: bool = False) -> "pd.DataFrame":
        """A row for each, by index: tag, step, length, return, playable, superseded, and `counters/NAME`.

        Text episodes add advantage, characters, group and prompt_id; each reward function is a counter.
        A dataset has no counters, but episode, success, task and mark.

        :param flags: Read all of a dataset, and add a column that says which episodes are still, jerky and so on.
        """
        import pandas as pd

        table, rows = self._table, self._rows
        return pd.DataFrame(
            {
                "tag": list(map(self._tag, rows.tolist())),
                **{name: table.columns[name][rows] for name in (STEP, LENGTH, RETURN)},
                "playable": table.playable[rows],
                "superseded": table.superseded[rows],
                **{name.replace(" ", "_"): table.columns[name][rows] for name in TEXT_COLUMNS if table.texts},
                **{f"counters/{name}": column[rows] for name, column in table.counters.items()},
            }
        )

    def search(self, pattern: str, within: Literal["answers", "prompts"] = "answers") -> list[ListedEpisode]:
        """The text episodes that match.

        :param pattern: A regular expression, in the syntax of RE2. Letter case counts only if it has a capital.
        :param within: Where to look.
        """
        if within not in ("answers", "prompts"):
            raise InputError(f'within must be "answers" or "prompts", not {within!r}')
        found = np.zeros(len(self._table), bool)
        if texts := self._table.texts:
            found[texts.first_row :] = texts.search(pattern, within, Progress())
        return list(self._some(np.flatnonzero(found[self._rows]).tolist()))

    def _some(self, indexes: Iterable[int]) -> Iterator[ListedEpisode]:
        return map(self._listed, indexes)

    def _tag(self, row: int) -> str | None:
        if row < self._table.logged:
            return TRAIN_TAG
        if (texts := self._table.texts) and self._table.is_text[row]:
            return EVAL_TAG if texts.evaluation[row - texts.first_row] else TRAIN_TAG
        return self._table.videos[row].tag if row in self._table.videos else EVAL_TAG

    def _listed(self, index: int) -> ListedEpisode:
        table, row = self._table, int(self._rows[index])
        step, length, episode_return = (float(table.columns[name][row]) for name in (STEP, LENGTH, RETURN))
        video, kept, texts = table.videos.get(row), table.kept(row), table.texts if table.is_text[row] else None
        return ListedEpisode(
            index,
            self._tag(row),
            round(step) if math.isfinite(step) else None,
            round(length) if math.isfinite(length) else None,
            None if math.isnan(episode_return) else episode_return,
            bool(table.superseded[row]),
            self._run,
            video if video and video.tag == TRAIN_TAG else kept or video,
            _turns=partial(texts.turns, row - texts.first_row) if texts else None,
        )


def source_of(episode: ListedEpisode) -> Video | KeptEpisode:
    if episode._turns:
        raise InputError(f"episode {episode.index} is text: read its `turns`, or run `rollscope episodes --text`")
    if episode._source is None and episode.problem:
        raise InputError(episode.problem)
    if episode._source is None:
        raise InputError(f"episode {episode.index} cannot be played: {why_not_kept(episode._run.problems)}")
    return episode._source

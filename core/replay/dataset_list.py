"""A dataset's episodes for scripts and commands. Counting them reads nothing, and each is read when it is asked for."""

import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..base.errors import UnreadableError
from ..base.progress import Progress
from ..episodes.datasets.listing import FLAGS, SUCCESS, TASK, listed
from ..episodes.datasets.marks import MARK, read_marks, with_marks
from ..episodes.datasets.survey import survey
from ..episodes.table import EPISODE, LENGTH, RETURN, STEP
from ..formats.datasets.opening import errors_naming_episode, open_store
from ..remote.placeholders import NotFetchedError
from ..runs import Run
from ..runs.dataset import DATASET_TAG, EpisodeDataset
from .episode_list import EpisodeList, ListedEpisode

if TYPE_CHECKING:
    import pandas as pd


class DatasetEpisodeList(EpisodeList):
    def __init__(self, _run: Run, _dataset: EpisodeDataset) -> None:
        self._run, self._dataset = _run, _dataset

    def __len__(self) -> int:
        return len(self._dataset.numbers)

    def table(self, *, flags: bool = False) -> "pd.DataFrame":
        import pandas as pd

        found = survey(self._dataset, Progress()).episodes if flags else listed(self._dataset, Progress())
        table = with_marks(found, read_marks(self._run.id, self._dataset))
        if table.problem:
            warnings.warn(table.problem, stacklevel=2)
        texts = {name: [table.label(name, row) for row in range(len(table))] for name in (TASK, MARK, FLAGS)}
        return pd.DataFrame(
            {
                "tag": DATASET_TAG,
                EPISODE: np.array(self._dataset.numbers, int),
                **{name: table.columns[name] for name in (STEP, LENGTH, RETURN)},
                "playable": table.playable
                & np.array([not (text or "").startswith("damaged") for text in texts[FLAGS]], bool),
                "superseded": False,
                SUCCESS: pd.Series(table.columns[SUCCESS]).astype("boolean"),
                **{name: column for name, column in texts.items() if flags or name != FLAGS},
            }
        )

    def _some(self, indexes: Iterable[int]) -> Iterator[ListedEpisode]:
        dataset, marks = self._dataset, read_marks(self._run.id, self._dataset)
        with open_store(dataset.format, dataset.path) as store:
            for index in indexes:
                number, outline, problem, is_damaged = dataset.numbers[index], None, "", False
                try:
                    with errors_naming_episode(dataset.path, number):
                        outline = store.outline(number)
                except UnreadableError as error:
                    problem, is_damaged = str(error), not isinstance(error, NotFetchedError)
                length, episode_return = outline[:2] if outline else (None, None)
                source = None if is_damaged else dataset.video(number)
                told = index, DATASET_TAG, None, length, episode_return, False, self._run, source
                yield ListedEpisode(*told, number=number, mark=marks.get(number), problem=problem)

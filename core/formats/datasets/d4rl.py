"""D4RL's HDF5: all steps end to end. An episode ends at a step that is among the `terminals` or the `timeouts`."""

import numpy as np

from ...base.errors import UnreadableError
from ...runs import Problem
from .hdf5 import array, attributes, child, columns, is_number_a_row, leaves, open_hdf5, required, scalars
from .store import SUCCESS_KEYS, DatasetEpisode, EpisodeStore, Outline, episode_of, success_in, total

_BLOCK_ROWS = 1 << 20


class D4rlStore(EpisodeStore):
    def _open(self) -> None:
        file = self._resources.enter_context(open_hdf5(self.path))
        # Held open, so that HDF5 keeps the chunks that it has unpacked for the next episode.
        self._nodes = {name: required(file, name) for name in ("observations", "actions", "rewards", "terminals")}
        self._nodes |= {name: child(file, name) for name in ("timeouts", "next_observations", "infos")}
        self._infos = leaves(self._nodes["infos"])
        steps = len(self._nodes["rewards"])
        flags = [flag for name in ("terminals", "timeouts") if (flag := self._nodes[name]) is not None]
        if any(len(flag) != steps for flag in flags):
            raise UnreadableError("its rewards, terminals and timeouts differ in length")
        ends = [
            start + 1 + np.flatnonzero(array(flag, slice(start, start + _BLOCK_ROWS)))
            for flag in flags
            for start in range(0, steps, _BLOCK_ROWS)
        ]
        self._borders = np.unique(np.concatenate([[0, steps], *ends]))
        self.numbers = range(len(self._borders) - 1)
        self.hparams = attributes(file) | scalars(child(file, "metadata"))
        self.hparams |= {"total_episodes": len(self.numbers), "total_steps": steps}
        if len(flags) == 1:
            message = "it has no timeouts, so an episode that was cut off is joined to the next"
            self.problems.append(Problem(self.path, message))

    def outline(self, number: int) -> Outline:
        rows = self._rows(number)
        success = success_in({key: array(self._infos[key], rows) for key in SUCCESS_KEYS if key in self._infos})
        return Outline(rows.stop - rows.start, total(array(self._nodes["rewards"], rows)), self._ending(rows), success)

    def read(self, number: int) -> DatasetEpisode:
        rows, nodes = self._rows(number), self._nodes
        return episode_of(
            columns(nodes["actions"], rows),
            columns(nodes["observations"], rows),
            array(nodes["rewards"], rows),
            last=columns(nodes["next_observations"], slice(rows.stop - 1, rows.stop)),
            extras=columns(nodes["infos"], rows, is_number_a_row),
            terminated=self._ending(rows),
        )

    def _rows(self, number: int) -> slice:
        return slice(int(self._borders[number]), int(self._borders[number + 1]))

    def _ending(self, rows: slice) -> bool | None:
        if self._nodes["terminals"][rows.stop - 1]:
            return True
        return False if self._nodes["timeouts"] is not None and self._nodes["timeouts"][rows.stop - 1] else None

"""robomimic's HDF5, which MimicGen, LIBERO and Isaac Lab also write: a group `data/demo_<i>` for each episode."""

import json
from contextlib import suppress

import numpy as np

from ...runs.hparams import flatten
from .hdf5 import Node, array, attributes, child, columns, open_hdf5, required
from .store import DatasetEpisode, EpisodeStore, Outline, episode_of, total

_PREFIX = "demo_"


def demo_numbers(data: Node) -> tuple[int, ...]:
    numbers = (name.removeprefix(_PREFIX) for name in data if name.startswith(_PREFIX))
    return tuple(sorted(int(number) for number in numbers if number.isdecimal()))


class RobomimicStore(EpisodeStore):
    def _open(self) -> None:
        self._data = required(self._resources.enter_context(open_hdf5(self.path)), "data")
        self.numbers, about = demo_numbers(self._data), attributes(self._data)
        for key in "env_args", "env_info", "problem_info":
            with suppress(KeyError, TypeError, ValueError):
                about[key] = json.loads(about[key])
        self.hparams = flatten(about)
        rate = self.hparams.get("env_args.env_kwargs.control_freq")
        self.fps = rate if isinstance(rate, int | float) and 0 < rate < np.inf else None

    def outline(self, number: int) -> Outline:
        demo = required(self._data, f"{_PREFIX}{number}")
        if (rewards := child(demo, "rewards")) is None:
            return super().outline(number)
        return Outline(len(rewards), total(array(rewards)), None, *self._verdict_and_task(demo))

    def read(self, number: int) -> DatasetEpisode:
        demo = required(self._data, f"{_PREFIX}{number}")
        success, task = self._verdict_and_task(demo)
        return episode_of(
            columns(required(demo, "actions")),
            columns(child(demo, "obs"))
            or {f"states/{k}".rstrip("/"): v for k, v in columns(child(demo, "states")).items()},
            columns(child(demo, "rewards")).get(""),
            last=columns(child(demo, "next_obs"), slice(-1, None)),
            success=success,
            task=task,
        )

    def _verdict_and_task(self, demo: Node) -> tuple[bool | None, str]:
        """`dones` tells neither of success nor of how it ended: which it marks was an option of the conversion."""
        task = str(self.hparams.get("problem_info.language_instruction", ""))
        with suppress(KeyError, TypeError, ValueError):
            task = str(json.loads(demo.attrs["ep_meta"])["lang"])
        return bool(demo.attrs["success"]) if "success" in demo.attrs else None, task

"""The evaluations.npz of Stable-Baselines3's EvalCallback, under the tags that the callback logs."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from ...base.errors import IncompleteError
from ...runs import Floats, Series, StepUnit
from ..arrays.npy import read_header, read_values
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import Belonging, File, Folder, RunKey
from .folders import EVALUATION_FOLDERS, EVALUATIONS_FILE

_TAGS = {"results": "eval/mean_reward", "ep_lengths": "eval/mean_ep_length", "successes": "eval/success_rate"}
_FOLDERS_WITHIN_A_RUN = EVALUATION_FOLDERS | {"best_model", "results", "log", "logs"}


class EvaluationsReader(InternalWholeReader):
    format = "sb3"
    priority = -3
    generality = 5

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == EVALUATIONS_FILE

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        within = file.folder.path.name in _FOLDERS_WITHIN_A_RUN
        return RunKey(file.folder.path, belonging=Belonging.LOOSE if within else Belonging.OWN)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        try:
            with zipfile.ZipFile(file.path) as archive:
                arrays = {name: _numbers(archive, f"{name}.npy") for name in ("timesteps", *_TAGS)}
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise IncompleteError(f"it is not a whole npz archive ({error})") from None
        if (steps := arrays["timesteps"]) is None:
            return
        series = []
        for name, tag in _TAGS.items():
            if (scores := arrays[name]) is not None and scores.size and scores.shape[:1] == steps.shape:
                with np.errstate(all="ignore"):
                    means = scores.reshape(len(steps), -1).mean(axis=1)
                    series.append(Series.of(tag, steps.astype(np.int64), means, step_unit=StepUnit.ENV_STEP))
        yield InternalUpdate(self.run_of(file), series)


def _numbers(archive: zipfile.ZipFile, member: str) -> Floats | None:
    """None for an array that is missing or pickled."""
    if member not in archive.namelist():
        return None
    with archive.open(member) as stream:
        header = read_header(stream)
        return read_values(stream, header).astype(np.float64) if header.holds_numbers else None

"""Jobs that start a search or go on with one."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from ..base.errors import InputError
from ..base.numbers import counted, duration_text
from ..base.saved_state import Finite, Int64
from ..formats.rollscope.checkpoint_file import read_checkpoint_file
from ..formats.rollscope.recipe import Recipe
from ..training.checkpoints.store import newest_checkpoint
from ..training.jobs.folders import new_folder
from ..training.jobs.job import Job, resume_job
from ..training.jobs.trust import Consent
from ..training.results import ITERATION, SECONDS, meets
from .config import DIGEST, NAME, TRAINABLE, SearchConfig
from .datasets.store import Dataset

CHECKPOINT_EVERY = 100
CHECKPOINTS_KEPT = 3

_LIMIT = re.compile(r"(?P<amount>\d{1,9}(\.\d+)?) *((?P<unit>s|secs?|seconds?|m|mins?|minutes?|h|hours?)|iterations?)")
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Limit:
    """The search ends at whichever comes first. With neither, it goes on until it is stopped."""

    seconds: Finite | None = None
    iterations: Int64 | None = None

    def __str__(self) -> str:
        time = [duration_text(self.seconds)] if self.seconds else []
        count = [counted(self.iterations, "iteration")] if self.iterations else []
        return " or ".join(time + count) or "Until stopped"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Such as "90 s", "1.5 h" or "250 iterations"."""
        if (typed := _LIMIT.fullmatch(text.strip().casefold())) and (amount := float(typed["amount"])):
            if unit := typed["unit"]:
                return cls(seconds=amount * _SECONDS_IN[unit[0]])
            if amount.is_integer():
                return cls(iterations=int(amount))
        raise InputError(f"“{text}” is neither a time, such as 90 s, nor a count, such as 250 iterations")

    def after(self, reached: Mapping[str, float]) -> dict[str, float]:
        more = {SECONDS: self.seconds, ITERATION: self.iterations}
        return {key: reached.get(key, 0) + amount for key, amount in more.items() if amount}


def search_job(dataset: Dataset, settings: Mapping[str, object], limit: Limit, out: Path | None = None) -> Job:
    recipe = Recipe(
        trainable=TRAINABLE,
        config={NAME: dataset.name, DIGEST: dataset.digest, **asdict(SearchConfig.of(settings))},
        stop=limit.after({}),
        checkpoint_frequency=CHECKPOINT_EVERY,
        keep_checkpoints=CHECKPOINTS_KEPT,
        torch_threads=1,
    )
    return Job(folder=new_folder(out, f"{dataset.name}_search"), recipe=recipe, consent=Consent())


def resume_search_job(run: Path, further: Limit) -> Job:
    """A search that was cut short keeps its end. One that has reached it goes on for `further`."""
    job, newest = resume_job(run), newest_checkpoint(run)
    reached = read_checkpoint_file(newest).result if newest else {}
    if job.recipe.stop and not meets(reached, job.recipe.stop):
        return job
    return replace(job, recipe=replace(job.recipe, stop=further.after(reached)))

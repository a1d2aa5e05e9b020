"""Text episodes as rows of the run's table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...formats.samples.rows import ADVANTAGE
from ...runs import Floats
from ..table import CUT_OFF, ENDED, LENGTH, RETURN, STEP, SUPERSEDED, TERMINATED, Episodes
from .labels import part_name
from .table import TextEpisodes

FLAGS, KIND = "flags", "kind"
TEXT_COLUMNS = (ADVANTAGE, "characters", "group", "prompt id")
_LABELS = {FLAGS: ("", "no spread", "cut off", "no spread, cut off"), KIND: ("training", "evaluation")}
_MOST_PROBLEMS = 3


def with_texts(episodes: Episodes, texts: TextEpisodes | None, problems: Sequence[str]) -> Episodes:
    """They come last. An episode's length is the number of its answer's turns."""
    more = [f"and {len(problems) - _MOST_PROBLEMS:,} more"] * (len(problems) > _MOST_PROBLEMS)
    problem = "; ".join(filter(None, [episodes.problem, *problems[:_MOST_PROBLEMS], *more]))
    if texts is None:
        return replace(episodes, problem=problem)
    flags = texts.no_spread + 2.0 * (texts.cut_off == 1)
    columns: dict[str, Floats] = {
        STEP: texts.steps,
        RETURN: texts.rewards,
        LENGTH: np.concatenate([each.block.turns for each in texts.blocks]),
        ENDED: np.select([texts.cut_off == 1, texts.cut_off == 0], [CUT_OFF, TERMINATED], np.nan),
        FLAGS: np.where(flags > 0, flags, np.nan),
        KIND: texts.evaluation.astype(float) if texts.evaluation.any() else np.full(len(texts), np.nan),
        ADVANTAGE: texts.numbers.get(ADVANTAGE, np.full(len(texts), np.nan)),
        "characters": np.concatenate([each.block.characters for each in texts.blocks]),
        "group": texts.groups.astype(float),
        "prompt id": texts.prompts.astype(float),
    }
    if not texts.current.all():
        columns[SUPERSEDED] = texts.resumes
    counters = {
        name if part_name(name) in texts.numbers else part_name(name): column
        for name, column in texts.numbers.items()
        if name != ADVANTAGE
    }
    joined = Episodes.joined([episodes, Episodes(columns, counters)])
    records = episodes.records
    return replace(
        episodes,
        columns=joined.columns,
        counters=joined.counters,
        problem=problem,
        records=None if records is None else np.concatenate([records, np.full((len(texts), 2), -1)]),
        labels={**episodes.labels, **_LABELS},
        texts=replace(texts, first_row=len(episodes)),
    )

"""The command that repeats a search."""

from pathlib import Path

from ..formats.rollscope.recipe import Recipe
from ..training.checkpoints.store import last_saved_step
from ..training.results import ITERATION, SECONDS
from .config import DIGEST, NAME, SETTINGS, SearchConfig
from .datasets.store import find_dataset


def repeating_words(run_folder: Path, recipe: Recipe, out: Path) -> list[str]:
    """Only a count of iterations repeats exactly, so any other search is given as many as it has saved."""
    config = SearchConfig.saved(recipe.config)
    is_counted = recipe.stop.keys() == {ITERATION}
    iterations = int(recipe.stop[ITERATION]) if is_counted else last_saved_step(run_folder)
    if recipe.restore:
        command, subject = "fork", recipe.restore
        flags = ["--steps", str(iterations)] if iterations else []
        keys = recipe.changes
    else:
        command, subject = "index-search", find_dataset(recipe.config[DIGEST], recipe.config[NAME]).name
        flags = ["--seed", str(config.seed)]
        if iterations:
            flags += ["--iterations", str(iterations)]
        elif SECONDS in recipe.stop:
            flags += ["--seconds", f"{recipe.stop[SECONDS]:g}"]
        keys = [key for key, setting in SETTINGS.items() if key != "seed" and getattr(config, key) != setting.default]
    for key, setting in SETTINGS.items():
        if key in keys:
            flags += ["--set", f"{key}={setting.format(getattr(config, key))}"]
    flags += ["--out", str(out)]
    return ["rollscope", command, *([*flags, "--", subject] if subject.startswith("-") else [subject, *flags])]

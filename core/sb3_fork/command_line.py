"""The command that repeats a fork of a zip."""

from pathlib import Path

from ..base.errors import InputError
from ..formats.rollscope.recipe import Recipe
from ..training.config.settings import as_typed
from ..training.results import TIMESTEPS
from .config import MODEL, NEW_WEIGHTS

_ALWAYS = ("env", "env_kwargs", "wrappers", "normalizer", "replay_buffer", "inexact", "eval_every")


def repeating_words(run_folder: Path, recipe: Recipe, out: Path) -> list[str]:
    if recipe.env_function:
        raise InputError(f"no command repeats this run: its environment came from {recipe.env_function}")
    config = recipe.config
    if config.get(NEW_WEIGHTS):
        raise InputError("no command repeats this run: it began with new weights, to try a fix")
    words = ["rollscope", "fork", str(Path(config[MODEL]).absolute()), "--trust"]
    words += ["--steps", str(int(recipe.stop[TIMESTEPS]))]
    for key in dict.fromkeys([*recipe.changes, *filter(config.get, _ALWAYS)]):
        words += ["--set", f"{key}={as_typed(config[key])}"]
    for file in recipe.plugins:
        words += ["--plugin", str(Path(file).absolute())]
    return [*words, "--out", str(out)]

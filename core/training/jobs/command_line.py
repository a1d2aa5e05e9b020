"""The command that repeats a run."""

import json
import math
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...base.errors import InputError
from ...formats.rollscope.recipe import CodeName, Recipe
from ...formats.rollscope.run_file import RunRecord, read_run_file
from ...runs import StepUnit
from ..algorithms.registry import is_algorithm, saved_config, settings_of
from ..config.algorithm_config import AlgorithmConfig
from ..config.presets import make_config
from ..config.task_kinds import possible_kinds
from ..registry import own_module
from ..results import STEP_KEYS, TIMESTEPS
from .trust import Consent, outside_code

_OWN_FLAGS = ("seed", "device")


def command_for(run_folder: Path, out: Path | None = None) -> str:
    """One line for the shell. It trains into `out`, by default a new folder beside the run."""
    record = read_run_file(run_folder)
    recipe = record.recipe
    if recipe is None:
        raise InputError(f"{run_folder} was logged by your own training code, so no command repeats it")
    out = out or _free_sibling(run_folder)
    if isinstance(recipe.trainable, CodeName):
        words = _run_script(recipe, recipe.trainable, out)
    elif not is_algorithm(recipe.trainable):
        words = own_module(recipe.trainable, "command_line").repeating_words(run_folder, recipe, out)
    elif recipe.restore:
        words = _fork_command(record, recipe, recipe.restore, out)
    elif recipe.env_function:
        words = _train_script(recipe, recipe.env_function, out)
    else:
        words = _train_command(recipe, out)
    return command_line(words)


def command_line(words: Sequence[str]) -> str:
    """Quoted as this system's shell would need it."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _train_command(recipe: Recipe, out: Path) -> list[str]:
    config = _config_of(recipe)
    algo, env = config.algo, str(recipe.config.get("env"))
    if env.startswith("-"):
        raise InputError(f"no command repeats this run: its environment {env} would pass for a flag")
    steps = int(recipe.stop.get(TIMESTEPS, config.steps))
    changed = _unusual(config, env, {"steps": steps})
    words = ["rollscope", "train", env, "--algo", algo, "--steps", str(steps), "--seed", str(config.seed)]
    if "device" in changed:
        words += ["--device", config.device]
    if recipe.torch_threads not in (None, 1):
        words += ["--threads", str(recipe.torch_threads)]
    return [
        *words,
        *_set_flags(recipe, [key for key in changed if key not in _OWN_FLAGS]),
        *_plugin_flags(recipe),
        "--out",
        str(out),
    ]


def _unusual(config: AlgorithmConfig, env_id: str | None, given: dict[str, object]) -> dict[str, Any]:
    """The settings that a new run might not get by default. Its environment is not made, as that may run code."""
    values = config.to_dict()
    kinds = possible_kinds(env_id, config.algo, values)
    usual = [make_config(config.algo, env_id, given, kind).to_dict() for kind in kinds]
    return {key: value for key, value in values.items() if any(value != each[key] for each in usual)}


def _fork_command(record: RunRecord, recipe: Recipe, checkpoint: str, out: Path) -> list[str]:
    words = ["rollscope", "fork", str(Path(checkpoint).absolute())]
    if steps := recipe.stop.get(STEP_KEYS[record.step_unit or StepUnit.ENV_STEP]):
        words += ["--steps", str(int(steps))]
    words += [*_set_flags(recipe, recipe.changes), *_plugin_flags(recipe)]
    if recipe.env_function:
        _check_findable(recipe.env_function)
    if outside_code(recipe, Consent(tuple(map(Path, recipe.plugins)))):
        words.append("--trust")
    return [*words, "--out", str(out)]


def _train_script(recipe: Recipe, function: CodeName, out: Path) -> list[str]:
    config = _config_of(recipe)
    arguments = _unusual(config, None, {})
    arguments |= {"algo": config.algo, "threads": recipe.torch_threads, "plugins": recipe.plugins, "out": str(out)}
    script = _call("train", function, arguments)
    if (steps := recipe.stop.get(TIMESTEPS, 0)) > config.steps:
        script += f"; rs.resume({_literal(str(out))}, {int(steps)}, trust=True)"
    return ["python", "-c", script]


def _run_script(recipe: Recipe, trainable: CodeName, out: Path) -> list[str]:
    if recipe.unsaved:
        raise InputError(f"no command repeats this run: its config's {', '.join(recipe.unsaved)} could not be saved")
    arguments = {
        "name": out.name,
        "config": recipe.config,
        "stop": recipe.stop,
        "storage_path": str(out.parent),
        "checkpoint_frequency": recipe.checkpoint_frequency,
        "keep_checkpoints": recipe.keep_checkpoints,
        "restore": recipe.restore,
    }
    return ["python", "-c", _call("run", trainable, arguments)]


def _call(function: str, code: CodeName, arguments: dict[str, object]) -> str:
    """Whatever comes from the run folder enters the script as a literal."""
    _check_findable(code)
    if code.file and "." not in code.module and "." not in code.name:
        setup = f"import runpy, sys; sys.path.append({_literal(str(Path(code.file).parent))})"
        found = f"runpy.run_path({_literal(code.file)})[{_literal(code.name)}]"
    else:
        setup, found = "import pkgutil", f"pkgutil.resolve_name({_literal(f'{code.module}:{code.name}')})"
    keywords = "".join(f", {key}={_literal(value)}" for key, value in arguments.items() if value not in (None, []))
    return f"{setup}; import rollscope as rs; rs.{function}({found}{keywords})"


def _literal(value: object) -> str:
    """With double quotes, which stay readable within the shell's single ones."""
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False)
        case float() if not math.isfinite(value):
            return f'float("{value}")'
        case list():
            return f"[{', '.join(map(_literal, value))}]"
        case dict():
            return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    return repr(value)


def _config_of(recipe: Recipe) -> AlgorithmConfig:
    return saved_config(str(recipe.trainable), recipe.config)


def _check_findable(code: CodeName) -> None:
    if code.is_local or (code.module == "__main__" and not code.file):
        raise InputError(f"no command repeats this run: {code} is not at the top level of a file")


def _set_flags(recipe: Recipe, keys: list[str]) -> list[str]:
    config = _config_of(recipe)
    texts = {key: setting.format(getattr(config, key)) for key, setting in settings_of(config.algo).items()}
    return [word for key, text in texts.items() if key in keys for word in ("--set", f"{key}={text}")]


def _plugin_flags(recipe: Recipe) -> list[str]:
    return [word for file in recipe.plugins for word in ("--plugin", str(Path(file).absolute()))]


def _free_sibling(folder: Path) -> Path:
    candidate, number = folder.with_name(f"{folder.name}_again"), 1
    while candidate.exists():
        number += 1
        candidate = folder.with_name(f"{folder.name}_again{number}")
    return candidate

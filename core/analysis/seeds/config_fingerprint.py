"""A run's config as settings, which make it the experiment that it is, its seed, and names, paths and times."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

from ...runs import Run
from ..hparams.table import plain_value, value_text
from .run_names import TIME, seed_in

ENVIRONMENT_KEYS = ("env_id", "env", "env_name", "env.id", "env.name", "environment", "gym_id", "task", "game")

_SEED_KEY = re.compile(r"(^|[._])(seed|random_state)$")
_MACHINE_KEY = re.compile(r"(^|[._])(hostname|host|pid|port|node_ip)$|<[^>]*/|^keep_episodes$")
"""Also our trainer's `keep_episodes`, which changes no result, and which older runs lack."""
_STAMP_KEY = re.compile(
    r"""(^|[._])(uuid|timestamp|datetime|date|(run|trial|job|log|wandb)_(id|index|number))$
    | (^|[._])((start|end|launch|creation)_time|(created|started|finished)(_at)?)$
    | ^id$""",
    re.VERBOSE,
)
_NUMBERING_KEY = re.compile(
    r"(^|[._])(run|exp|experiment|trial|job|project|group|log)_(name|id|tag|index|number)$|^(run|trial|experiment)$"
)
_LABEL_KEY = re.compile(
    r"""(dir|directory|folder|(^|[._])(path|file|filename|tensorboard_log))$
    | ^(name|group|project|comment|notes?|description|tags|time|out|output|command_line)$
    | ^(wandb|mlflow)[._]""",
    re.VERBOSE,
)
_LABEL_TEXT = re.compile(rf"^(/|~/|\.\.?/|[A-Za-z]:[\\/]|\w+://)|{TIME}|(?<![a-z])seed[-_]?\d")
_UNIX_TIMES = 1.4e9, 2e9
_FOLLOWS_ENVIRONMENT = re.compile(r"(observation|action)_space\b")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+|(?<=cuda):\d+")
_GYM_ID = re.compile(r"[A-Za-z][A-Za-z0-9]*-v\d+")


@dataclass(frozen=True)
class ConfigFingerprint:
    settings: Mapping[str, str]
    """Runs that differ in any are different experiments."""
    labels: Mapping[str, str]
    """Names and paths. Only the other runs' values tell whether one marks an experiment."""
    stamps: Mapping[str, str]
    """Times and ids of the launch."""
    seed: str | None
    """From the hparams, or else from the name. Several seeds, as of the agent and the environment, are joined."""


_known: WeakKeyDictionary[Run, ConfigFingerprint] = WeakKeyDictionary()


def fingerprint_of(run: Run) -> ConfigFingerprint:
    if (known := _known.get(run)) is None:
        parts: dict[str, dict[str, str]] = {kind: {} for kind in ("setting", "label", "stamp", "seed", "machine")}
        for key, value in run.hparams.items():
            parts[_kind_of(key, plain_value(value))][key] = setting_text(value)
        # None and -1 ask for a random seed.
        seeds = [text for _, text in sorted(parts["seed"].items()) if text not in ("None", "-1", "")]
        seed = "/".join(dict.fromkeys(seeds)) or seed_in(run.name)
        known = _known[run] = ConfigFingerprint(parts["setting"], parts["label"], parts["stamp"], seed)
    return known


def setting_text(value: object, digits: int | None = None) -> str:
    """The same for the same setting, in whichever format, at whichever address and on whichever GPU."""
    text = value_text(plain_value(value), digits)
    return text if isinstance(value, int | float) else _ADDRESS.sub("", text)


@lru_cache(maxsize=8192)
def is_about_environment(key: str) -> bool:
    return key in ENVIRONMENT_KEYS or _FOLLOWS_ENVIRONMENT.match(key) is not None


def environment_of(run: Run) -> str:
    """From the hparams, or else an id such as CartPole-v1 in the name. Empty where neither says."""
    named = (run.hparams.get(key) for key in ENVIRONMENT_KEYS)
    given = next((setting_text(value) for value in named if value and isinstance(value, str)), "")
    return given or next(iter(_GYM_ID.findall(run.name)), "")


def without_environment(name: str, environment: str) -> str:
    """Also without its short form, as in hopper-medium for Hopper-v4."""
    rest = _GYM_ID.sub("", name.replace(environment, ""))
    if short := re.sub(r"-v\d+$", "", environment.rpartition("/")[2]):
        rest = re.sub(rf"(?<![a-z]){re.escape(short)}(?![a-z])", "", rest, flags=re.IGNORECASE)
    return re.sub(r"([-_/])[-_/]+", r"\1", rest).strip("-_,./ ")


@lru_cache(maxsize=1 << 15, typed=True)
def _kind_of(key: str, value: object) -> str:
    """Of a plain value. Numbers under a key such as goal_dir are a setting, since no name or path is a number."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", key).lower()
    if key in ENVIRONMENT_KEYS or isinstance(value, bool):
        return "setting"
    for kind, pattern in ("machine", _MACHINE_KEY), ("seed", _SEED_KEY), ("stamp", _STAMP_KEY):
        if pattern.search(words):
            return kind
    if _NUMBERING_KEY.search(words):
        return "label"
    if isinstance(value, int | float):
        return "stamp" if _UNIX_TIMES[0] < value < _UNIX_TIMES[1] and math.fmod(value, 10_000) else "setting"
    if isinstance(value, tuple) and value and all(isinstance(each, int | float) for each in value):
        return "setting"
    return "label" if _LABEL_KEY.search(words) or _LABEL_TEXT.search(str(value)) else "setting"

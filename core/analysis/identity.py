"""What makes a run the experiment that it is, as against what merely tells its repetitions apart."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from ..runs import Run
from .hparams import plain_value, value_text

ENVIRONMENT_KEYS = ("env_id", "env", "env_name", "env.id", "env.name", "environment", "gym_id", "task", "game")

_INCIDENTAL_KEY = re.compile(
    r"""(^|[._])(seed|random_state|uuid|hostname|host|pid|node_ip|timestamp|datetime|date|tensorboard_log)$
    | (dir|directory|folder|(^|[._])(path|file|filename))$
    | (^|[._])(run|exp|experiment|trial|job|project|group|log)_(name|id|tag|index|number)$
    | (^|[._])((start|end|launch|creation)_time|(created|started|finished)(_at)?)$
    | ^(name|id|group|project|comment|notes?|description|tags|time|out|output)$
    | ^(wandb|mlflow)[._]
    | <[^>]*/""",
    re.VERBOSE,
)
_FOLLOWS_ENVIRONMENT = re.compile(r"(observation|action)_space\b")
_TIME = r"\d{4}[-_]?[01]\d[-_]?[0-3]\d[-_T ][0-2]\d[-_:]?[0-5]\d(?:[-_:]?[0-5]\d)?"
_PATH_OR_TIME = re.compile(rf"^(/|~/|\.\.?/|[A-Za-z]:[\\/]|\w+://)|{_TIME}")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+|(?<=cuda):\d+")
_GYM_ID = re.compile(r"[A-Za-z][A-Za-z0-9]*-v\d+")

_SEED_IN_NAME = re.compile(r"[-_,. ]*(?:(?<![a-z0-9])s|seed[-_= ]?)\d+(?![a-z0-9])", re.IGNORECASE)
_TIME_IN_NAME = re.compile(rf"[-_ ]*(?<!\d)(?:{_TIME}|1[4-9]\d{{8}}(?<!0000))(?!\d)")
_REPEAT = re.compile(r"(?:(?:^|/|__)|[-_ /]*(?<![a-z])(?:run|trial|rep|repeat)[-_ ]?)\d+$", re.IGNORECASE)
_CLOSING_NUMBER = re.compile(r"(.*?)(?<!\de)[-_](\d{1,9})")
_SEPARATORS = "-_,./ "


_known_essentials: WeakKeyDictionary[Run, Mapping[str, str]] = WeakKeyDictionary()


def essentials(run: Run) -> Mapping[str, str]:
    """The hparams less seeds, names, paths and times, as text."""
    if (known := _known_essentials.get(run)) is None:
        settings = ((key, value) for key, value in run.hparams.items() if not _is_incidental(key))
        known = _known_essentials[run] = {
            key: setting_text(value)
            for key, value in settings
            if key in ENVIRONMENT_KEYS or not _is_path_or_time(value)
        }
    return known


def setting_text(value: Any) -> str:
    """The same for the same setting, in whichever format, at whichever address and on whichever GPU."""
    text = value_text(plain_value(value))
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
    rest = _GYM_ID.sub("", name.replace(environment, ""))
    return re.sub(r"([-_/])[-_/]+", r"\1", rest).strip(_SEPARATORS)


def names_less_seed(runs: Sequence[Run]) -> list[str]:
    """A bare closing number may be a setting, as in width_64. It is a seed only beside the next or previous number."""
    timeless = [_TIME_IN_NAME.sub("", run.name) for run in runs]
    numbered = [_CLOSING_NUMBER.fullmatch(name) for name in timeless]
    numbers = {(match[1], int(match[2])) for match in numbered if match}
    counted = {stem for stem, number in numbers if (stem, number + 1) in numbers}
    stems = []
    for run, name, match in zip(runs, timeless, numbered, strict=True):
        stem = _SEED_IN_NAME.sub("", name)
        if stem == name:
            stem = _REPEAT.sub("", name)
        if stem == name and match and match[1] in counted:
            stem = match[1]
        stems.append(re.sub("//+", "/", stem).strip(_SEPARATORS) or run.path.parent.name)
    return stems


def _is_path_or_time(value: Any) -> bool:
    return not isinstance(value, int | float) and _PATH_OR_TIME.search(str(value)) is not None


@lru_cache(maxsize=8192)
def _is_incidental(key: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", key).lower()
    return _INCIDENTAL_KEY.search(words) is not None

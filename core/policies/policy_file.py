"""A file of the user's whose `load` function makes a checkpoint's policy."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.errors import InputError, UnreadableError
from ..base.plugins import classes_in, failure_text, load_plugin
from ..base.projects import recall, remember
from .loader import PolicyLoader
from .state_dicts.network import Shapes
from .state_dicts.stored import read_stored

if TYPE_CHECKING:
    from gymnasium import Space

NO_POLICY_FILE = "none"
"""What the user gives in place of a file, to play without the remembered one."""
MOST_LISTED = 40

_TEMPLATE = '''"""Tells Rollscope how to play this project's checkpoints."""

import torch

# The tensors of {name}:
{tensors}


def build_network(observation_space, action_space):
    # Modules that lie beside this file can be imported.
    raise NotImplementedError("make build_network return your torch module")


def load(checkpoint, observation_space, action_space):
    """Gives a torch module that maps a batch of observations to a score for each discrete action, or to actions.

    It may return (outputs, values), and must do all that training did to observations and actions. For a policy with
    a memory or probabilities, give a function (observation, memory) -> rollscope.Decision instead.
    """
    weights = torch.load(checkpoint, map_location="cpu", weights_only=True)
    network = build_network(observation_space, action_space)
    network.load_state_dict(weights)
    return network
'''


class PolicyFileLoader(PolicyLoader):
    """The user named the file, which allows it to run. It runs only once the policy is loaded."""

    runs_code = False

    def __init__(self, file: Path) -> None:
        self.file = file

    def __str__(self) -> str:
        return self.file.name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.file,)

    def recognizes(self, checkpoint: Path) -> bool:
        return True

    def load(self, checkpoint: Path, observation_space: "Space[Any]", action_space: "Space[Any]") -> Callable[..., Any]:
        module = load_plugin(self.file)
        if not callable(load := getattr(module, "load", None)):
            hint = ". Give a PolicyLoader with --plugin" if classes_in(module, PolicyLoader) else ""
            raise InputError(f"{self.file} has no function load(checkpoint, observation_space, action_space){hint}")
        try:
            policy: Callable[..., Any] = load(checkpoint, observation_space, action_space)
        except Exception as error:
            raise InputError(failure_text(f"the policy file {self.file}", error, self.file)) from error
        return policy


class UnpicklingPolicyFileLoader(PolicyFileLoader):
    """A remembered file was named for other checkpoints, so one that holds code is asked about."""

    runs_code = True


def named_loader(text: str) -> PolicyFileLoader:
    file = Path(text).expanduser().resolve()
    if not file.is_file() or file.suffix.lower() != ".py":
        raise InputError(f"the policy file {file} {'is not a .py file' if file.exists() else 'does not exist'}")
    return PolicyFileLoader(file)


def remembered_loader(checkpoint: Path) -> PolicyFileLoader | None:
    """The file that last played a checkpoint of this project with the same names for its tensors."""
    if recall(checkpoint, "policy") is None or (file := recall(checkpoint, _key(checkpoint))) is None:
        return None
    if not Path(file).is_file():
        raise InputError(
            f"the policy file {file}, which is remembered for this project, is no longer there: "
            f"name another, or {NO_POLICY_FILE} (--policy)"
        )
    return (PolicyFileLoader if _is_plain(checkpoint) else UnpicklingPolicyFileLoader)(Path(file))


def remember_policy_file(checkpoint: Path, file: Path | None) -> None:
    """For such checkpoints of its project. None forgets."""
    if file or recall(checkpoint, "policy"):
        remember(checkpoint, _key(checkpoint), str(file) if file else None)
    if file:
        remember(checkpoint, "policy", str(file))  # spares other projects the reading of tensors' names


def template(checkpoint: Path) -> str:
    """Names from the checkpoint are escaped, so that they stay in their comments."""
    shapes: Shapes = {}
    with suppress(UnreadableError):  # only the user's code may know the format
        shapes = read_stored(checkpoint).shapes
    lines = [f"#   {name!a}: {shape}" for name, shape in list(shapes.items())[:MOST_LISTED]]
    if len(shapes) > MOST_LISTED:
        lines.append(f"#   and {len(shapes) - MOST_LISTED:,} more")
    return _TEMPLATE.format(name=ascii(checkpoint.name), tensors="\n".join(lines or ["#   could not be listed"]))


def _key(checkpoint: Path) -> str:
    names: list[str] = []
    with suppress(UnreadableError):
        names = sorted(PolicyLoader.tensor_shapes(checkpoint))
    layout = ascii([checkpoint.suffix, *names])
    return f"policy:{hashlib.sha256(layout.encode()).hexdigest()[:16]}"


def _is_plain(checkpoint: Path) -> bool:
    from torch.serialization import get_unsafe_globals_in_checkpoint

    try:
        return checkpoint.suffix == ".safetensors" or not get_unsafe_globals_in_checkpoint(checkpoint)
    except Exception:  # it is no torch file, and may be anything
        return False

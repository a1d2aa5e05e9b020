"""The models that CleanRL's torch scripts save with `--save-model`."""

import re
from pathlib import Path

from ...base.errors import UnreadableError
from ...formats.checkpoints.files import seems_checkpoint
from .loader import FoundPolicy, Settings, StateDictLoader, setting
from .network import (
    Activation,
    Affine,
    Architecture,
    Atoms,
    Chain,
    Conv,
    Divide,
    Linear,
    Noise,
    Output,
    Shapes,
    UnknownNetworkError,
    check_all_used,
    mlp,
    numbered_layers,
)
from .statistics import UnsavedStatistics
from .stored import Stored

_RELU, _TANH = Activation("relu"), Activation("tanh")
_STRIDES = {(8, 8): 4, (4, 4): 2, (3, 3): 1}
"""By kernel, in the network of Mnih et al. (2015)."""
_PREFIXES = "network.", "model_weights.", "0.fc_mu.", "critic."
"""A file with none of these is from a script of the user's."""
_RUN_NAME = re.compile(r"(.+-v\d+)__.+__\d+__\d+")


class CleanRlLoader(StateDictLoader):
    """Only the suffix tells that a file is CleanRL's, and so which activations it had."""

    title = "CleanRL"
    patterns = ("*.cleanrl_model",)

    def recognizes(self, checkpoint: Path) -> bool:
        if not self.matches(checkpoint):
            return False
        names = self._tensor_names(checkpoint)
        return not names or any(name.startswith(_PREFIXES) for name in names)

    def read(self, checkpoint: Path) -> Stored:
        try:
            return super().read(checkpoint)
        except UnreadableError:
            with checkpoint.open("rb") as file:
                is_flax = b"\xa6params" in file.read(4096)  # a key in msgpack
            if is_flax and not seems_checkpoint(checkpoint):
                raise UnknownNetworkError("it is from one of CleanRL's JAX scripts") from None
            raise

    def find(self, checkpoint: Path, stored: Stored, settings: Settings) -> FoundPolicy:
        shapes = stored.shapes
        if isinstance(stored.saved, dict) and isinstance(arguments := stored.saved.get("args"), dict):
            settings = {**settings, **arguments}
        if "model_weights.atoms" in shapes:
            network = _c51(stored)
        elif "0.fc_mu.weight" in shapes:
            network = _ddpg(shapes)
        elif "actor_logstd" in shapes:
            network = _continuous_ppo(shapes)
        elif any(name.startswith("critic.") for name in shapes):
            network = _discrete_ppo(shapes)
        else:
            network = _q_network("DQN", shapes, "network.")
        names = (name for name in shapes if name not in ("model_weights.atoms", "actor_logstd"))
        check_all_used(names, network.actor, network.to_action, *network.critics)
        env = settings.get("env_id") or _env_in_name(checkpoint.resolve().parent)
        return FoundPolicy(
            [network],
            env=env if isinstance(env, str) else None,
            gamma=setting(settings, "gamma"),
            normalizer=UnsavedStatistics() if "actor_logstd" in shapes else None,
        )


def _env_in_name(run: Path) -> str | None:
    match = _RUN_NAME.fullmatch(run.name)
    return match and ("ALE/" if run.parent.name == "ALE" else "") + match[1]


def _body(shapes: Shapes, prefix: str) -> Chain:
    layers = numbered_layers(shapes, prefix)
    if [int(name.removeprefix(prefix)) for name in layers] == [0, 2, 4, 7, 9][: len(layers)] and len(layers) > 3:
        kernels = [shapes[f"{name}.weight"][2:] for name in layers[:3]]
        if kernels == list(_STRIDES):
            convolutions = (Conv(name, stride) for name, stride in zip(layers, _STRIDES.values(), strict=False))
            return Divide(255), *(step for each in convolutions for step in (each, _RELU)), *mlp(layers[3:], _RELU)
    return mlp(layers, _RELU)


def _sees_frames(chain: Chain) -> bool:
    return any(isinstance(step, Conv) for step in chain)


def _q_network(script: str, shapes: Shapes, prefix: str, atoms: Atoms | None = None) -> Architecture:
    actor = _body(shapes, prefix)
    title = f"CleanRL's {script}"
    return Architecture(
        title=title, actor=actor, output=Output.Q_VALUES, atoms=atoms, sees_atari_frames=_sees_frames(actor)
    )


def _c51(stored: Stored) -> Architecture:
    atoms = stored.tensors["model_weights.atoms"].load().ravel()
    return _q_network("C51", stored.shapes, "model_weights.network.", Atoms(len(atoms), *atoms[[0, -1]].tolist()))


def _ddpg(shapes: Shapes) -> Architecture:
    """It saves a tuple of the actor and the critic, and TD3 of the actor and both."""
    critics = [number for number in (1, 2) if f"{number}.fc1.weight" in shapes]
    return Architecture(
        title="CleanRL's TD3" if len(critics) == 2 else "CleanRL's DDPG",
        actor=mlp(("0.fc1", "0.fc2", "0.fc_mu"), _RELU),
        output=Output.CLIPPED,
        to_action=(_TANH, Affine("0.action_scale", "0.action_bias")),
        critics=tuple(mlp((f"{number}.fc{layer}" for layer in (1, 2, 3)), _RELU) for number in critics),
        critics_take_action=True,
    )


def _continuous_ppo(shapes: Shapes) -> Architecture:
    return Architecture(
        title="CleanRL's continuous PPO",
        actor=mlp(numbered_layers(shapes, "actor_mean."), _TANH),
        output=Output.CLIPPED,
        noise=Noise("actor_logstd"),
        critics=(mlp(numbered_layers(shapes, "critic."), _TANH),),
        values_are_scaled=True,
        flattens_observations=True,
    )


def _discrete_ppo(shapes: Shapes) -> Architecture:
    """`ppo.py` and `ppo_atari.py`, where a user has added the line that saves the agent."""
    if on_atari := _sees_frames(body := _body(shapes, "network.")):
        actor, critic = ((*body, _RELU, Linear(head)) for head in ("actor", "critic"))
    else:
        actor, critic = (mlp(numbered_layers(shapes, prefix), _TANH) for prefix in ("actor.", "critic."))
    return Architecture(
        title="CleanRL's PPO", actor=actor, output=Output.LOGITS, critics=(critic,), sees_atari_frames=on_atari
    )

"""RLlib's default modules. Its pickles are read as data, and never run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...formats.pickles.loading import read_pickle
from ...formats.pickles.records import Global, fields_of
from .loader import FoundPolicy, Settings, StateDictLoader
from .network import (
    Activation,
    Architecture,
    Atoms,
    Chain,
    LayerNorm,
    Linear,
    Noise,
    Output,
    Shapes,
    UnknownNetworkError,
    activation_named,
    check_all_used,
    numbered_layers,
)
from .rllib_connectors import connector_mismatches, filter_of
from .stored import Stored, read_stored

_STATE, _ARGUMENTS = "module_state.pkl", "class_and_ctor_args.pkl"
_LEARNERS = f"learner_group/{_ARGUMENTS}"
_MODULES = "learner_group/learner/rl_module/*/", "learner/rl_module/*/", "rl_module/*/", "*/", ""
_ALGORITHMS = "PPO", "APPO", "IMPALA", "MARWIL", "DQN", "SAC"
_LAYER_NORM_EPSILON = 1e-3
_LOG_STD_LIMIT = 20.0


class RllibLoader(StateDictLoader):
    title = "RLlib"

    def recognizes(self, checkpoint: Path) -> bool:
        return bool(_modules(checkpoint)) or any(checkpoint.glob("policies/*/policy_state.pkl"))

    def read(self, checkpoint: Path) -> Stored:
        _, statistics = filter_of(_root(checkpoint))
        return Stored({**read_stored(_module(checkpoint) / _STATE).tensors, **statistics})

    def find(self, checkpoint: Path, stored: Stored, settings: Settings) -> FoundPolicy:
        made = fields_of(read_pickle(_module(checkpoint) / _ARGUMENTS))
        arguments = _arguments(made)
        algorithm = _algorithm(_class_name(made.get("class")), arguments.get("catalog_class"))
        root = _root(checkpoint)
        config = fields_of(_arguments(fields_of(read_pickle(root / _LEARNERS))).get("config")) if root else {}
        network = _network(algorithm, stored.shapes, arguments, config)
        filtering, _ = filter_of(root)
        network = replace(
            network,
            actor=filtering + network.actor,
            critics=tuple(filtering + critic for critic in network.critics),
            mismatches=connector_mismatches(root, config),
        )
        env = config.get("env")
        if not isinstance(env, str):
            return FoundPolicy([network], gamma=config.get("gamma"))
        return FoundPolicy([network], env, dict(fields_of(config.get("env_config"))), config.get("gamma"))


def _modules(checkpoint: Path) -> list[Path]:
    found = (sorted(checkpoint.glob(place + _STATE)) for place in _MODULES)
    return [file.parent for file in next(filter(None, found), [])]


def _module(checkpoint: Path) -> Path:
    modules = _modules(checkpoint)
    if not modules:
        raise UnknownNetworkError("it is from RLlib's old API stack")
    if len(modules) > 1:
        raise UnknownNetworkError(f"it holds the modules of several agents, such as {modules[0].name}")
    return modules[0]


def _root(checkpoint: Path) -> Path | None:
    """The whole algorithm's checkpoint, of which the user may have given a part."""
    return next(
        (each for each in (checkpoint, *checkpoint.resolve().parents[:4]) if (each / _LEARNERS).is_file()), None
    )


def _arguments(made: Mapping[str, Any]) -> Mapping[str, Any]:
    match made.get("ctor_args_and_kwargs"):
        case (_, dict() as arguments):
            return arguments
    raise UnknownNetworkError(f"its {_ARGUMENTS} is not as RLlib writes it")


def _class_name(value: Any) -> str:
    """cloudpickle stores a script's own class as a call that makes it."""
    return value.name if isinstance(value, Global) else "class of the user's"


def _algorithm(module: str, catalog: Any) -> str:
    name = module.removeprefix("Default").removesuffix("TorchRLModule")
    if name not in _ALGORITHMS:
        raise UnknownNetworkError(f"its module is a {module}, and none of RLlib's default ones")
    if catalog is not None and _class_name(catalog).removesuffix("Catalog") not in _ALGORITHMS:
        raise UnknownNetworkError("its networks come from a catalog of the user's")
    return name


def _network(algorithm: str, shapes: Shapes, arguments: Mapping[str, Any], config: Mapping[str, Any]) -> Architecture:
    model = fields_of(arguments.get("model_config"))
    if model.get("use_lstm") or any(".cnn." in name for name in shapes):
        raise UnknownNetworkError(f"its encoder is {'recurrent' if model.get('use_lstm') else 'convolutional'}")
    hidden = activation_named(model.get("fcnet_activation", "tanh") or "linear")
    in_heads = activation_named(model.get("head_fcnet_activation", "relu") or "linear")

    def through(encoders: tuple[str, ...], head: str) -> Chain:
        encoder = next(filter(None, (_layers(shapes, each, hidden) for each in encoders)), ())
        last = _layers(shapes, head, in_heads)[:-1]
        return encoder + last if encoder and last else ()

    shared = "encoder.encoder", "encoder"
    actor = through(("encoder.actor_encoder", "pi_encoder", *shared), "af" if algorithm == "DQN" else "pi")
    critic = through(("encoder.critic_encoder", *shared), "vf")
    acting = ("encoder.actor_encoder.", "encoder.encoder.", "encoder.net.", "pi_encoder.", "pi.net.", "af.net.")
    check_all_used((name for name in shapes if name.startswith(acting)), actor)
    common: dict[str, Any] = {
        "title": f"RLlib's {algorithm}",
        "actor": actor,
        "critics": (critic,) if critic else (),
    }
    if algorithm == "DQN":
        count = model.get("num_atoms", 1)
        if count > 1 and critic:
            raise UnknownNetworkError("its Q-network is both dueling and distributional")
        atoms = Atoms(count, model["v_min"], model["v_max"]) if count > 1 else None
        return Architecture(output=Output.Q_VALUES, atoms=atoms, **common)
    if getattr(arguments.get("action_space"), "name", None) != "Box":
        return Architecture(output=Output.LOGITS, **common)
    limit = model.get("log_std_clip_param", _LOG_STD_LIMIT)
    is_free = "pi.log_std" in shapes
    # RLlib's SAC squashes its samples, and not its greedy actions.
    squashing = (Activation("tanh"),) if algorithm == "SAC" else ()
    noise = Noise("pi.log_std" if is_free else None, bounds=(-limit, limit), then=squashing)
    return Architecture(output=_continuous_output(config), has_spread_outputs=not is_free, noise=noise, **common)


def _layers(shapes: Shapes, part: str, activation: Activation) -> Chain:
    """With an activation after each, the last too."""
    chain: Chain = ()
    for name in numbered_layers(shapes, f"{part}.net.mlp."):
        if len(shapes[f"{name}.weight"]) == 1:
            chain = *chain[:-1], LayerNorm(name, _LAYER_NORM_EPSILON), activation
        else:
            chain = *chain, Linear(name), activation
    return chain


def _continuous_output(config: Mapping[str, Any]) -> Output | None:
    """A module that was saved alone does not say."""
    if "normalize_actions" not in config:
        return None
    return (
        Output.SCALED
        if config["normalize_actions"]
        else Output.CLIPPED
        if config.get("clip_actions")
        else Output.ACTIONS
    )

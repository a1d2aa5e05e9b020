"""A policy's network as plain values, which name its tensors. It imports no torch."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from ..mismatches import Mismatch

Shapes = Mapping[str, tuple[int, ...]]

WAY_FORWARD = "A policy file of a few lines plays it (--policy FILE.py), and the window writes its template"
ACTIVATIONS = {
    "relu": "ReLU",
    "tanh": "Tanh",
    "elu": "ELU",
    "leaky_relu": "LeakyReLU",
    "gelu": "GELU",
    "silu": "SiLU",
    "selu": "SELU",
    "celu": "CELU",
    "mish": "Mish",
    "sigmoid": "Sigmoid",
    "softplus": "Softplus",
    "softsign": "Softsign",
    "identity": "Identity",
}
"""With the name of each in `torch.nn`."""
_SPELLINGS = {"lrelu": "leaky_relu", "leakyrelu": "leaky_relu", "swish": "silu", "crelu": "celu", "linear": "identity"}
"""rsl_rl's `crelu` is torch's CELU."""


class UnknownNetworkError(Exception):
    """Says what keeps a loader from building the network."""


class Output(StrEnum):
    """What the actor's last layer gives."""

    LOGITS = "logits"
    Q_VALUES = "q-values"
    ACTIONS = "actions"
    CLIPPED = "clipped"
    TANH = "tanh"
    SCALED = "scaled"

    @property
    def is_discrete(self) -> bool:
        return self in (Output.LOGITS, Output.Q_VALUES)


OUTPUTS = {
    Output.LOGITS: "Logits of discrete actions",
    Output.Q_VALUES: "Q-values of discrete actions",
    Output.ACTIONS: "Continuous actions, as they are",
    Output.CLIPPED: "Continuous actions, clipped to the bounds",
    Output.TANH: "Continuous actions, through tanh and scaled to the bounds",
    Output.SCALED: "Continuous actions, clipped to ±1 and scaled to the bounds",
}


@dataclass(frozen=True)
class Linear:
    name: str


@dataclass(frozen=True)
class Conv:
    name: str
    stride: int


@dataclass(frozen=True)
class LayerNorm:
    name: str
    epsilon: float


@dataclass(frozen=True)
class Activation:
    name: str | None
    """None where the user must say."""


@dataclass(frozen=True)
class Standardize:
    """Subtracts the mean, and divides by the standard deviation plus `epsilon`."""

    mean: str
    variance: str
    epsilon: float


@dataclass(frozen=True)
class Unstandardize:
    mean: str
    variance: str


@dataclass(frozen=True)
class Affine:
    scale: str
    bias: str


@dataclass(frozen=True)
class Clamp:
    limit: float


@dataclass(frozen=True)
class Divide:
    divisor: float


Step = Linear | Conv | LayerNorm | Activation | Standardize | Unstandardize | Affine | Clamp | Divide
Chain = tuple[Step, ...]


@dataclass(frozen=True)
class Noise:
    """The standard deviation of sampled continuous actions."""

    tensor: str | None
    """None where it is the second half of the actor's outputs."""
    is_log: bool = True
    bounds: tuple[float, float] | None = None
    """Of the stored number."""
    then: Chain = ()
    """What is done to a sample, and not to the mean."""
    is_clipped: bool = False
    """Whether a sample is clipped to the space's bounds."""


@dataclass(frozen=True)
class Atoms:
    """The returns that a distributional Q-network gives probabilities for."""

    count: int
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Architecture:
    title: str
    actor: Chain
    output: Output | None
    """None where the user must say."""
    has_spread_outputs: bool = False
    """Whether the second half of the actor's outputs is the spread of the first."""
    to_action: Chain = ()
    noise: Noise | None = None
    atoms: Atoms | None = None
    critics: tuple[Chain, ...] = ()
    """The least of them is the value. With Q-values, the one is a dueling network's value stream."""
    critics_take_action: bool = False
    values_are_scaled: bool = False
    observation_keys: tuple[str, ...] = ()
    """The parts of a Dict observation that it sees, in order."""
    flattens_observations: bool = False
    sees_atari_frames: bool = False
    mismatches: tuple[Mismatch, ...] = ()

    @property
    def activations(self) -> set[str | None]:
        return {step.name for step in self.actor if isinstance(step, Activation)}


def activation_named(name: object) -> Activation:
    """By a library's name for it."""
    known = _SPELLINGS.get(spelling := str(name).lower(), spelling)
    if known not in ACTIVATIONS:
        raise UnknownNetworkError(f"its activation {name!r} is none that Rollscope knows")
    return Activation(known)


def numbered_layers(shapes: Shapes, prefix: str) -> list[str]:
    """The names of those with weights in a `torch.nn.Sequential`, in order."""
    middles = (name.removeprefix(prefix).removesuffix(".weight") for name in shapes if name.startswith(prefix))
    return [prefix + number for number in sorted(filter(str.isdecimal, middles), key=int)]


def mlp(layers: Iterable[str], activation: Activation) -> Chain:
    """With the activation between the layers, and none after the last."""
    return tuple(step for name in layers for step in (activation, Linear(name)))[1:]


def tensor_names(*chains: Chain) -> Iterator[str]:
    """With biases, which a layer may lack."""
    for step in (step for chain in chains for step in chain):
        match step:
            case Linear(name) | Conv(name) | LayerNorm(name):
                yield from (f"{name}.weight", f"{name}.bias")
            case Standardize(first, second) | Unstandardize(first, second) | Affine(first, second):
                yield from (first, second)


def check_all_used(names: Iterable[str], *chains: Chain) -> None:
    """A network that leaves out some of a policy's tensors would not be that policy."""
    used = set(tensor_names(*chains))
    if unused := [name for name in names if name not in used]:
        raise UnknownNetworkError(f"its network has parts that Rollscope does not know ({some_of(unused)})")


def some_of(names: list[str]) -> str:
    return ", ".join(names[:2]) + f" and {len(names) - 2:,} more" * (len(names) > 2)


def widths(chain: Chain, shapes: Shapes) -> list[int]:
    """How many numbers go into its first linear layer, and come out of each."""
    layers = [shapes.get(f"{step.name}.weight", ()) for step in chain if isinstance(step, Linear)]
    if not layers or any(len(shape) != 2 for shape in layers):
        raise UnknownNetworkError("its layers are not those that its library builds")
    return [layers[0][1], *(shape[0] for shape in layers)]

"""The settings of a search. They yield its form, the `--set` keys and the saved hparams."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from ..base.errors import InputError
from ..training.config.settings import LEARNING, RUN, describe_settings, setting
from .scoring.scorer import AUC, MEASURES

TRAINABLE = "index_search"
NAME, DIGEST = "dataset", "dataset_digest"
"""The keys by which a run's config names its dataset."""
METHODS = TREE, RANDOM = "tree", "random"
SEARCH = "Search"


def _fixed(default: Any, help: str, group: str, **rules: Any) -> Any:
    """What a fork cannot change, since the tree, the scores or the weights depend on it."""
    return setting(default, help, group, shapes_weights=True, **rules)


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    seed: int = setting(0, "The same seed gives the same search", RUN, low=0, high=2**63 - 1)
    max_length: int = _fixed(11, "Most tokens in an expression; a normalised difference has 11", RUN, low=1, high=40)
    measure: str = _fixed(AUC, "What ranks expressions; IndexRL's rewards are for comparison", RUN, choices=MEASURES)
    set_aside_every: int = _fixed(3, "One tile in this many is never searched; 0 for none", RUN, low=0)

    method: str = setting(TREE, "Uniform random search is the control for the tree search", SEARCH, choices=METHODS)
    pixels: int = _fixed(2048, "Size of the sample on which expressions are first scored", SEARCH, low=64, high=65_536)
    simulations: int = setting(2048, "Expressions proposed in an iteration", SEARCH, low=16, high=16_384)
    exploration: float = setting(1.0, "How strongly the tree favours untried branches", SEARCH, low=0, high=10)
    patience: int = setting(50, "Iterations without a gain before it begins afresh; 0 for never", SEARCH, low=0)

    lr: float = setting(0.01, "Adam's learning rate", LEARNING, low=0, high=1)
    updates: int = setting(4, "Gradient steps in an iteration", LEARNING, low=1, high=100)
    hidden: int = _fixed(48, "Units in the policy's hidden layer", LEARNING, low=2, high=512)
    buffer_size: int = setting(500, "Best expressions that the policy first learns from", LEARNING, low=5, high=10_000)
    buffer_shrink: float = setting(0.97, "Share of the buffer that each iteration keeps", LEARNING, above=0, high=1)
    least_buffer_size: int = setting(50, "Where the buffer stops shrinking", LEARNING, low=5, high=10_000)

    @classmethod
    def of(cls, values: Mapping[str, object]) -> Self:
        """Checks the values, which may be text."""
        if unknown := sorted(values.keys() - SETTINGS.keys()):
            raise InputError(f"a search has no setting {unknown[0]!r}: it has {', '.join(SETTINGS)}")
        config = cls(**{name: SETTINGS[name].parse(value) for name, value in values.items()})
        if config.set_aside_every == 1:
            raise InputError("set_aside_every must be 0 or at least 2: some tiles have to be searched")
        return config

    @classmethod
    def saved(cls, stored: Mapping[str, object]) -> Self:
        """From a run's config, which also names the dataset."""
        return cls.of({name: value for name, value in stored.items() if name in SETTINGS})


SETTINGS = {field.name: describe_settings(SearchConfig)[field.name] for field in fields(SearchConfig)}

"""Being split."""

# ruff: noqa: F401
from ..algorithms.registry import config_class, saved_config, settings_of
from .algorithm_config import DEVICES, WHEN_NOT_STORED
from .algorithm_config import AlgorithmConfig as Config
from .built_in import BUILT_IN as CONFIGS
from .built_in import ReplayConfig
from .settings import LEARNING, RUN

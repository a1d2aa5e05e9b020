"""Rollscope's public API. Each name loads on first use, so importing this pulls in neither Qt nor torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.analysis.diagnosis.doctor import diagnose as diagnose
    from .core.analysis.diagnosis.health import health as health
    from .core.analysis.provenance.run_diff import diff_runs as diff_runs
    from .core.analysis.rewards.breakdown import reward_breakdown as reward_breakdown
    from .core.base.errors import IncompleteError as IncompleteError
    from .core.base.errors import InputError as InputError
    from .core.envs.factory import register_envs as register_envs
    from .core.envs.factory.robots import MultiRobotFactory as MultiRobotFactory
    from .core.envs.recorder.wrapper import EpisodeRecorder as EpisodeRecorder
    from .core.formats.console.finding import open_console as open_console
    from .core.formats.fileio.tail import Tail as Tail
    from .core.formats.reader import Clear as Clear
    from .core.formats.reader import File as File
    from .core.formats.reader import Folder as Folder
    from .core.formats.reader import Reader as Reader
    from .core.formats.reader import RunKey as RunKey
    from .core.formats.reader import Update as Update
    from .core.formats.reader import WholeReader as WholeReader
    from .core.formats.video.opening import open_video as open_video
    from .core.index_search.env import ExpressionEnv as ExpressionEnv
    from .core.ingest.loading import load as load
    from .core.models.catalog import ModelCatalog as ModelCatalog
    from .core.models.distributions import ActionDistribution as ActionDistribution
    from .core.models.distributions import MultiActionDistribution as MultiActionDistribution
    from .core.models.preprocessors import Preprocessor as Preprocessor
    from .core.models.spaces import Simplex as Simplex
    from .core.policies.loader import PolicyLoader as PolicyLoader
    from .core.recording.loggers import get_logger as get_logger
    from .core.recording.monitor import Monitor as Monitor
    from .core.recording.monitor_callback import MonitorCallback as MonitorCallback
    from .core.recording.pixel_render import PixelRender as PixelRender
    from .core.recording.video_recorder import VideoRecorder as VideoRecorder
    from .core.remote.fetching import fetch as fetch
    from .core.replay.python_api import episodes as episodes
    from .core.runs.items import Checkpoint as Checkpoint
    from .core.runs.items import Problem as Problem
    from .core.runs.run import Status as Status
    from .core.runs.series import Series as Series
    from .core.runs.steps import StepUnit as StepUnit
    from .core.training.algorithms.algorithm import Algorithm as Algorithm
    from .core.training.algorithms.policy import Decision as Decision
    from .core.training.algorithms.policy import Policy as Policy
    from .core.training.algorithms.policy import PolicyOutput as PolicyOutput
    from .core.training.config.algorithm_config import AlgorithmConfig as AlgorithmConfig
    from .core.training.config.settings import setting as setting
    from .core.training.fix_trial import try_fix as try_fix
    from .core.training.python_api import fork as fork
    from .core.training.python_api import resume as resume
    from .core.training.python_api import run as run
    from .core.training.python_api import train as train
    from .core.training.sweeps.python_api import sweep as sweep
    from .core.training.trainable import Trainable as Trainable
    from .core.training.validation import validate_save_restore as validate_save_restore
    from .core.workspace.python_api import compare as compare

__version__ = "0.3.0"

_MODULE_OF = {
    "ActionDistribution": "core.models.distributions",
    "Algorithm": "core.training.algorithms.algorithm",
    "AlgorithmConfig": "core.training.config.algorithm_config",
    "Checkpoint": "core.runs.items",
    "Clear": "core.formats.reader",
    "Decision": "core.training.algorithms.policy",
    "EpisodeRecorder": "core.envs.recorder.wrapper",
    "ExpressionEnv": "core.index_search.env",
    "File": "core.formats.reader",
    "Folder": "core.formats.reader",
    "IncompleteError": "core.base.errors",
    "InputError": "core.base.errors",
    "ModelCatalog": "core.models.catalog",
    "Monitor": "core.recording.monitor",
    "MonitorCallback": "core.recording.monitor_callback",
    "MultiActionDistribution": "core.models.distributions",
    "MultiRobotFactory": "core.envs.factory.robots",
    "PixelRender": "core.recording.pixel_render",
    "Policy": "core.training.algorithms.policy",
    "PolicyLoader": "core.policies.loader",
    "PolicyOutput": "core.training.algorithms.policy",
    "Preprocessor": "core.models.preprocessors",
    "Problem": "core.runs.items",
    "Reader": "core.formats.reader",
    "RunKey": "core.formats.reader",
    "Series": "core.runs.series",
    "Simplex": "core.models.spaces",
    "Status": "core.runs.run",
    "StepUnit": "core.runs.steps",
    "Tail": "core.formats.fileio.tail",
    "Trainable": "core.training.trainable",
    "Update": "core.formats.reader",
    "VideoRecorder": "core.recording.video_recorder",
    "WholeReader": "core.formats.reader",
    "compare": "core.workspace.python_api",
    "diagnose": "core.analysis.diagnosis.doctor",
    "diff_runs": "core.analysis.provenance.run_diff",
    "episodes": "core.replay.python_api",
    "fork": "core.training.python_api",
    "get_logger": "core.recording.loggers",
    "health": "core.analysis.diagnosis.health",
    "load": "core.ingest.loading",
    "open_console": "core.formats.console.finding",
    "open_video": "core.formats.video.opening",
    "fetch": "core.remote.fetching",
    "register_envs": "core.envs.factory",
    "resume": "core.training.python_api",
    "reward_breakdown": "core.analysis.rewards.breakdown",
    "run": "core.training.python_api",
    "setting": "core.training.config.settings",
    "sweep": "core.training.sweeps.python_api",
    "train": "core.training.python_api",
    "try_fix": "core.training.fix_trial",
    "validate_save_restore": "core.training.validation",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .core.base.garbage import collecting_seldom

    with collecting_seldom():
        return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


# So that gymnasium.make("Rollscope/Factory-v0") works, whichever of the two is imported first.
if __name__ == "rollscope":
    import_module("rollscope.core.envs.factory")

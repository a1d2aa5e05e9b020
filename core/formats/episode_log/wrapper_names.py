"""Wrappers that leave an environment as it is, by the names under which a log notes them."""

PLAIN_WRAPPERS = frozenset({"GuardedRendering", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit"})
"""They change no observation, action or reward."""
MONITORS = frozenset({"Monitor", "RecordEpisodeStatistics"})
WATCHING_WRAPPERS = (
    (PLAIN_WRAPPERS - {"TimeLimit"})
    | MONITORS
    | {"RecordVideo", "Autoreset", "DictInfoToList", "NumpyToTorch", "VecCheckNan", "VecMonitor", "VecVideoRecorder"}
)
"""Nor do they end an episode."""
OBSERVING_WRAPPERS = WATCHING_WRAPPERS | PLAIN_WRAPPERS

"""Says how the points of a counter's plot came from the steps of their episodes."""

from collections.abc import Iterable

from ...runs import Run
from ...runs.stacks import COUNTER_PREFIX

_NAMES = {"last": "last value", "sum": "sum", "mean": "mean", "max": "maximum"}
_UNRECORDED = "not recorded"


def reduction_label(curves: Iterable[tuple[Run, str]]) -> tuple[str, str]:
    """A few words and their explanation, for these runs and tags. Both are empty unless some are counters."""
    runs_by_name: dict[str, list[str]] = {}
    for run, tag in curves:
        recorded = run.counter_reductions.get(tag.removeprefix(COUNTER_PREFIX), ())
        if tag.startswith(COUNTER_PREFIX) or (recorded and f"{COUNTER_PREFIX}{tag}" not in run.series):
            for name in [_NAMES.get(reduction, _UNRECORDED) for reduction in recorded] or [_UNRECORDED]:
                runs_by_name.setdefault(name, []).append(run.name)
    names = list(runs_by_name)
    if len(names) > 1:
        lines = [f"{name.capitalize()}: {', '.join(runs[:10])}" for name, runs in runs_by_name.items()]
        return "mixed reductions", "\n".join(["These points are not all reduced alike over their episodes", *lines])
    if names == [_UNRECORDED]:
        return "reduction unknown", (
            "The log does not say how an episode's steps became one value. Where Rollscope recorded it, "
            "it is the last value, unless a Monitor declared otherwise"
        )
    return (names[0], f"Each point is the {names[0]} of one episode's steps") if names else ("", "")

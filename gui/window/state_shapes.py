"""The types of all that settings and views hold, as `core.base.saved_state` reads them. A test keeps it complete."""

from numbers import Integral

_RANGES = dict[str, tuple[float, float]]
_BOARD = {
    "view": {
        "smoothing": {"kind": str, "amount": float},
        "axis": str,
        "log_y": bool,
        "ignore_outliers": bool,
        "x_ranges": _RANGES,
        "y_ranges": _RANGES,
    },
    "filter": str,
    "collapsed": list[str],
}
_VIDEO = {
    "file": str,
    "tag": str | None,
    "step": float | None,
    "step_unit": str | None,
    "frames": int,
    "height": int,
    "width": int,
    "fps": float | None,
    "byte_range": tuple[Integral, Integral] | None,
    "raw_layout": str | None,
    "signals_file": str | None,
    "episode_return": object,  # which may be NaN, and is not shown from here
    "modified_ns": Integral,
    "superseded": bool,
}
_FORM = {"env": str, "algo": str, "texts": dict[str, str]}

SECTION_SHAPES = {
    "window": {"geometry": str, "docks": str, "theme": str},
    "front": str | None,
    "roots": list[str],
    "recent": list[str],
    "selection": {"query": str, "condition": str, "hidden": list[str], "highlighted": list[str], "current": str | None},
    "cursor": {
        "moment": tuple[float, str | None] | None,
        "chosen": dict[str, str],
        "factors": dict[str, dict[str, float]],
    },
    "formulas": dict[str, str],
    "colours": dict[str, int],
    "file_options": dict[str, dict[str, str]],
    "panel.causes": {"marking": bool},
    "panel.checkpoints": {"tensor": str, "view": int},
    "panel.compare": {
        "grouping": {
            "on": bool | None,
            "centre": str,
            "band": str,
            "band_chosen": bool,
            "colours": dict[str, int],
            "keys": list[str],
            "pattern": str,
        },
        "page": str,
        "tag": str,
        "threshold": str,
        "at": str,
        "interval": str,
        "last": int,
        "normalising": str | _RANGES,
    },
    "panel.counters": _BOARD,
    "panel.curves": _BOARD | {"pinned": [{"title": str, "tags": list[str], "first_only": bool}]},
    "panel.episodes": _BOARD | {"only_recorded": bool},
    "panel.hparams": {
        "tag": str | None,
        "summary": str,
        "more_metrics": list[tuple[str, str]],
        "left_out": list[str],
        "only_differing": bool,
        "page": str,
        "table": {"filter": str},
        "diff": {"picked": list[str], "same_too": bool},
        "parallel": {"kinds": dict[str, str], "by_metric": bool | None},
        "scatter": {"key": str, "kinds": dict[str, str]},
        "bearing": {},
    },
    "panel.index_search": {
        "dataset": str,
        "settings": dict[str, object],
        "limit": {"seconds": float | None, "iterations": Integral | None},
    },
    "panel.media": {"filter": str, "medium": str},
    "panel.replay": {"speed": float, "looping": bool, "left_at": tuple[str, int] | tuple[()]},
    "panel.runs": {"collapsed": list[str]},
    "panel.side_by_side": {"pinned": [{"run_id": str, "video": _VIDEO, "title": str}], "mode": str, "share": int},
    "panel.sweeps": {
        "choices": _FORM
        | {
            "axes": list[tuple[str, str, str]],
            "seeds": int,
            "samples": int,
            "median_stop": bool,
            "parallel": int | None,
            "placement": {"executor": str, "ray_address": str | None, "cpus_per_trial": float, "gpus_per_trial": float},
        }
    },
    "panel.training": {"choices": _FORM | {"own_process": bool, "mirrors": list[str]}, "left_running": list[str]},
}

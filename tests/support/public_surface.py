"""What scripts may rely on. Run as a module, it adds what is new to `public.txt`, and never takes a name out."""

import inspect
import io
import re
import tempfile
from contextlib import redirect_stderr, redirect_stdout, suppress
from enum import Enum
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import rollscope as rs
from rollscope.core.analysis.diagnosis.findings import Fault, Finding
from rollscope.core.analysis.diagnosis.fix_result import FixResult, FixVerdict
from rollscope.core.analysis.diagnosis.health import Health, HealthState
from rollscope.core.analysis.hparams.table import Difference
from rollscope.core.analysis.provenance.run_diff import RunDiff
from rollscope.core.analysis.rewards.breakdown import RewardBreakdown
from rollscope.core.commands import COMMANDS, run_command
from rollscope.core.commands.window import parse_window_arguments
from rollscope.core.formats.console.log import ConsoleLog
from rollscope.core.formats.video.source import FrameSource
from rollscope.core.index_search.config import SETTINGS
from rollscope.core.ingest.loading import Runs
from rollscope.core.recording import loggers
from rollscope.core.recording.event_writer import EventWriter
from rollscope.core.recording.loggers.logger import Logger
from rollscope.core.replay.episode_list import EpisodeList, ListedEpisode, OpenedEpisode
from rollscope.core.runs import Checkpoint, Histogram, Problem, Run, Series, Status, StepUnit, Video
from rollscope.core.runs.items import Image, Text
from rollscope.core.runs.provenance import Provenance, Repository
from rollscope.core.runs.run import Parent
from rollscope.core.runs.signals import EpisodeSignals
from rollscope.core.runs.text_episode import Turn
from rollscope.core.training.config.built_in import BUILT_IN
from rollscope.core.workspace.python_api import Comparison
from rollscope.gui.window.discovery import panel_classes
from support.releases import RELEASES, STORED, copy_release, printed_json

LIST = STORED / "public.txt"
HANDED_OUT = (
    *(Runs, Run, Parent, Series, Video, Checkpoint, Histogram, Image, Text, Problem),
    *(FrameSource, ConsoleLog, Logger, Comparison, RunDiff, Difference, Provenance, Repository, RewardBreakdown),
    *(EpisodeList, ListedEpisode, OpenedEpisode, EpisodeSignals, Turn),
    *(Health, HealthState, Finding, Fault, FixResult, FixVerdict),
)
"""The classes of what the public functions return."""
INTERNAL = {
    Runs: {"files_read", "unread_names"},
    Run: {"step_maps", "options", "aliases", "provenance_files", "kept_episodes", "unclaimed", "unread_names"},
    Series: {"restarts", "current_positions", "lineage", "after", "in_unit"},
    Series.of: {"restarts"},
    rs.RunKey: {"belonging", "about"},
    rs.File: {"progress"},
    rs.Algorithm: {"step_unit", "stop_grace_s", "saves_within_a_step", "reporter", "free_space", "finish"},
    rs.AlgorithmConfig: {"eval_interval", "checkpoint_interval", "changed", "forked", "from_saved"},
    rs.Policy: {
        *("normalizer", "actions", "env_statistics"),
        *("playing_env", "freeze_normalizers", "env_warnings", "inputs_for", "decide", "save", "restore"),
    },
    rs.PolicyLoader: {"matches", "offers", "survey", "agent"},
    Video: {"byte_range", "raw_layout", "modified_ns"},
    FrameSource: {"approach", "outline", "prefetch"},
    ConsoleLog: {"rewrites", "find"},
    RewardBreakdown: {"bins"},
    RunDiff: {"lines", "is_recorded"},
}
"""What only Rollscope itself uses."""


def listed():
    lines = (line.partition(" = ") for line in LIST.read_text().splitlines())
    return {subject: names.split() for subject, _, names in lines}


def present(scratch):
    root = copy_release(RELEASES[0], scratch)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROLLSCOPE_HOME", str(root / "home"))
        found = dict([*_python(), *_command_line(), *_outputs(root / "logs", scratch)])
    return {subject: list(dict.fromkeys(names)) for subject, names in found.items() if names}


def beyond(some, others):
    return [f"{subject} = {name}" for subject in some for name in some[subject] if name not in others.get(subject, ())]


def _python():
    yield "import rollscope", rs.__all__
    for name in rs.__all__:
        yield f"{name}()", _parameters(getattr(rs, name))
    for kind, name in loggers._CLASS_OF.items():
        backend = getattr(import_module(f"{loggers.__name__}.{kind}_logger"), name)
        yield f'get_logger("{kind}")', _parameters(backend)
    for kind in *filter(inspect.isclass, (getattr(rs, name) for name in rs.__all__)), *HANDED_OUT:
        ours = [base for base in kind.__mro__ if base.__module__.startswith("rollscope")]
        members = [name for base in ours for name in [*inspect.get_annotations(base), *vars(base)] if name[0] != "_"]
        members = [name for name in members if name not in INTERNAL.get(kind, ())]
        yield kind.__name__, members
        for name in members:
            if inspect.isroutine(method := getattr(kind, name, None)) and callable(method):
                yield f"{kind.__name__}.{name}()", _parameters(method)


def _parameters(function):
    """One that can be given by its place stands with that place."""
    if inspect.isclass(function) and issubclass(function, Exception | Enum):
        return []
    hidden = {"self", *INTERNAL.get(function, ())}
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name not in hidden]
    marks = {
        inspect.Parameter.KEYWORD_ONLY: "",
        inspect.Parameter.VAR_POSITIONAL: "*",
        inspect.Parameter.VAR_KEYWORD: "**",
    }
    return [marks.get(each.kind, f"{place}:") + each.name for place, each in enumerate(parameters, 1)]


def _command_line():
    yield "rollscope", [*COMMANDS, *_flags(parse_window_arguments)]
    yield "rollscope --panel", [panel.name for panel in panel_classes()]
    for command in COMMANDS:
        yield f"rollscope {command}", _flags(partial(run_command, command))
    for algo, config in BUILT_IN.items():
        yield f"--set for {algo}", list(config().to_dict())
    yield "--set for index-search", list(SETTINGS)


def _flags(parse):
    """From the usage line, with each choice that a flag has."""
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        parse(["--help"])
    flags = re.findall(r"(--[\w-]+)(?:\s+\{(.*?)\})?", printed.getvalue().partition("\n\n")[0])
    return [
        f"{flag}={choice}" if choice else flag
        for flag, choices in flags
        for choice in choices.removesuffix(",NAME").split(",")
    ]


def _outputs(logs, scratch):
    with EventWriter(logs / "media") as events:
        events.add_image("picture", np.zeros((2, 2, 3), np.uint8), 0)
        events.add_text("words", "text", 0)
    (logs / "media/config.json").write_text("{cut")
    first, second = logs / "ppo/checkpoint_000000", logs / "ppo/checkpoint_000001"
    quick = "--set", "simulations=16", "--set", "hidden=4"
    for command, *arguments in [
        ("inspect", logs),
        ("doctor", logs),
        ("diff", first, second),
        ("rollout", first),
        ("episodes", logs / "ppo"),
        ("replay", logs / "played", "--episode", 0, "--out", scratch / "replay.mp4"),
        ("compare", logs, "--tag", "episode/return", "--pattern", "ppo|dqn|sac", "--threshold", 1),
        ("index-search", "Meadows", "--iterations", 1, *quick),
    ]:
        with redirect_stderr(io.StringIO()):
            yield f"rollscope {command} --json", list(_keys(printed_json(command, *arguments)))
    yield "status", list(Status)
    yield "step_unit", list(StepUnit)
    with redirect_stdout(io.StringIO()):
        run_command("export", [str(logs / "ppo"), "--out", str(scratch / "points.csv")])
    yield "columns of rollscope export", (scratch / "points.csv").read_text().partition("\n")[0].split(",")
    yield "columns of Run.scalars()", list(rs.load(logs / "ppo")[0].scalars())


def _keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(("hparams", "findings[].changes")):
        for key, item in value.items():
            yield (inner := f"{path}.{key}".removeprefix("."))
            yield from _keys(item, inner)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        known, now = listed(), present(Path(folder))
    print(*beyond(now, known), sep="\n")
    merged = {subject: dict.fromkeys([*known.get(subject, ()), *now.get(subject, ())]) for subject in now | known}
    LIST.write_text("".join(f"{subject} = {' '.join(names)}\n" for subject, names in merged.items()))

"""The page of the Python API."""

import inspect
import re
import textwrap
from enum import Enum
from functools import cache

import rollscope as rs
from support.public_surface import HANDED_OUT

from .docstrings import read_class, read_function
from .markdown import code, document, escaped, link, table

SECTIONS = {
    "Read logs": "load Runs Run Series Status StepUnit Parent Problem",
    "Get videos, checkpoints and other media": "open_video fetch FrameSource Video Checkpoint Histogram Image Text",
    "Replay any episode": "episodes EpisodeList ListedEpisode OpenedEpisode EpisodeSignals Turn",
    "See what the return is made of": "reward_breakdown RewardBreakdown",
    "Find what went wrong": "health Health HealthState diagnose Finding Fault try_fix FixResult FixVerdict",
    "Read what a run printed": "open_console ConsoleLog",
    "Compare runs": "compare Comparison diff_runs RunDiff Difference Provenance Repository",
    "Train an agent": "train resume fork sweep",
    "Log from your own code": "get_logger Logger EpisodeRecorder VideoRecorder PixelRender Monitor MonitorCallback",
    "Run your own training loop": "run Trainable validate_save_restore",
    "Use your own model": "ModelCatalog ActionDistribution MultiActionDistribution Preprocessor",
    "Use the environments and spaces": "register_envs MultiRobotFactory ExpressionEnv Simplex",
    "Add a log format": "Reader WholeReader Update Clear RunKey File Folder Tail",
    "Play your own checkpoints": "PolicyLoader Decision",
    "Add an algorithm": "Algorithm AlgorithmConfig setting Policy PolicyOutput",
    "Handle errors": "InputError IncompleteError",
}
PUBLIC = {kind.__name__: kind for kind in HANDED_OUT} | {name: getattr(rs, name) for name in rs.__all__}
INTRODUCTION = """\
```python
import rollscope as rs

for run in rs.load("runs"):
    print(run.name, run.scalars().tail())
```

- Names shown as `rs.name` are in `rollscope`. The other classes are those of results, which you get and do not make.
  `rollscope.core` and `rollscope.gui` are internal.
- The parameters of a plain record, such as `Series` or `Checkpoint`, are also its attributes.
- In types, `PathLike` is a `str` or a `Path`, and `Steps` and `Floats` are numpy arrays.

See also the [commands](commands.md)."""
WIDEST_SIGNATURE = 100


@cache
def entries():
    return {
        name: read_class(thing, PUBLIC.values(), name in rs.__all__)
        if inspect.isclass(thing)
        else read_function(thing, name)
        for name, thing in PUBLIC.items()
    }


def page():
    contents = [(link(title), ", ".join(map(_linked, names.split()))) for title, names in SECTIONS.items()]
    blocks = [INTRODUCTION, table(["To", "Use"], contents)]
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        for name in names.split():
            blocks += _entry(entries()[name], "###")
    return document("Python API", *blocks)


def _entry(entry, level):
    thing = PUBLIC.get(entry.name)
    yield f"{level} `{_heading(entry.name)}`"
    if entry.signature is not None:
        yield _signature(entry)
    yield from _prose(entry)
    if inspect.isclass(thing) and (bases := [base for base in thing.__mro__[1:] if base in PUBLIC.values()]):
        yield f"A subclass of {_linked(bases[0].__name__)}."
    yield _values("Parameter", "Type", entry.parameters, entry)
    is_enum = inspect.isclass(thing) and issubclass(thing, Enum)
    yield _values(*(("Member", "Value") if is_enum else ("Attribute", "Type")), entry.fields, entry)
    if entry.returns:
        yield f"**Returns:** {_line(entry.returns, entry)}"
    for error, when in entry.raises.items():
        yield f"**Raises {_linked(error)}:** {_line(when, entry)}"
    for method in entry.methods:
        yield from _entry(method, "####")


def _signature(entry):
    called = entry.name.partition(".")[2] or _heading(entry.name)
    result = f" -> {entry.result_type}" if entry.result_type else ""
    text = f"{called}({', '.join(entry.signature)}){result}"
    if len(text) > WIDEST_SIGNATURE:
        unbroken = ", ".join(part.replace(" ", "\0") for part in entry.signature)
        lines = textwrap.indent(textwrap.fill(unbroken, WIDEST_SIGNATURE - 4), "    ").replace("\0", " ")
        text = f"{called}(\n{lines},\n){result}"
    return "\n".join(["```python", *entry.decorators, text, "```"])


def _prose(entry):
    """An indented block after `::` is an example."""
    for place, part in enumerate(re.split(r"(?<=:):\n\n((?:(?:    .*)?(?:\n|$))+)", entry.text)):
        if place % 2:
            yield f"```python\n{textwrap.dedent(part).strip()}\n```"
        else:
            yield from (_line(paragraph, entry) for paragraph in part.split("\n\n"))


def _values(noun, second, values, entry):
    """A signature shows the defaults of parameters, so only attributes have theirs here."""
    rows = []
    for value in values:
        default = f" Default: `{value.default}`." if value.default and noun == "Attribute" else ""
        rows.append((code(value.name), code(value.type), _line(value.text, entry) + default))
    return table([noun, second, "Meaning"], rows)


def _line(text, entry):
    """A public name in backticks links to its entry, unless it may mean a parameter or a member."""
    local = {entry.name, *(each.name for each in entry.parameters + entry.fields)}

    def linked(found):
        name = found[1].removeprefix("rollscope.")
        is_own_method = f"{entry.name.partition('.')[0]}.{name}" in _method_names()
        return (
            link(_heading(name), found[0]) if name in PUBLIC and name not in local and not is_own_method else found[0]
        )

    return re.sub(r"`([^`]+)`", linked, escaped(" ".join(text.split())))


@cache
def _method_names():
    return {method.name for entry in entries().values() for method in entry.methods}


def _linked(name):
    return link(_heading(name), code(name)) if name in PUBLIC else code(name)


def _heading(name):
    return f"rs.{name}" if name in rs.__all__ else name

"""Puts a report together."""

import base64
import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ..analysis.curves.plots import Plot
from ..analysis.curves.preparing import Bands
from ..analysis.diagnosis.doctor import diagnose, has_learning_curves
from ..analysis.provenance.run_diff import diff_runs
from ..analysis.seeds.bands import Band, describe_band
from ..analysis.seeds.config_fingerprint import environment_of
from ..analysis.seeds.estimates import Centre
from ..analysis.seeds.grouping import Group, Rule, group_runs, with_methods
from ..analysis.seeds.short_names import short_group_names, short_run_names
from ..analysis.seeds.study import StudyConfig, usual_plot
from ..base.errors import InputError, describe
from ..base.files import write_text_whole
from ..base.numbers import counted
from ..base.progress import Progress
from ..episodes.episode import episode_title
from ..runs import Run, Video
from ..runs.distinct_names import with_distinct_names
from .clips import Render, ReportClip, clip_data
from .plots import plot_data, points_per_line
from .privacy import Anonymiser
from .tables import comparison_table, run_tables

MOST_NAMED_ENVIRONMENTS = 3
_RESOURCES = files("rollscope.resources")


@dataclass(frozen=True)
class ReportContents:
    runs: Sequence[Run]
    plots: Sequence[Plot]
    clips: Sequence[ReportClip] = ()
    title: str = ""
    introduction: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)
    """By run id."""
    groups: Sequence[Group] = ()
    """Without them, runs are grouped by experiment."""
    colours: Mapping[str, int] = field(default_factory=dict)
    """By run id, the numbers that the window gave."""
    centre: Centre = Centre.MEAN
    band: Band = Band.INTERVAL
    render: Render | None = None
    """Makes the frames of a kept episode."""


def write_report(report: ReportContents, out: Path, progress: Progress) -> list[str]:
    """Gives the reasons why clips were left out, which the report states too."""
    runs, parts = report.runs, _Parts(progress, 4 + len(report.plots) + len(report.clips))
    anonymiser = Anonymiser(runs, [report.title, report.introduction, *report.notes.values()], parts.next())
    clean = anonymiser.text
    # Names are cleaned before they are shortened, which could leave a piece of a host's.
    renamed = [replace(run, name=clean(run.name)) for run in runs]
    short = zip(runs, short_run_names(renamed, Progress(lambda *_: progress.check())), strict=True)
    names = [run.name for run in with_distinct_names(replace(run, name=clean(name)) for run, name in short)]
    name_of = {run.id: name for run, name in zip(runs, names, strict=True)}
    groups = _groups(report, anonymiser, part := parts.next())
    group_of = {run_id: number for number, group in enumerate(groups) for run_id in group.run_ids}
    bands = Bands(groups, {key: groups[at].name for key, at in group_of.items()}, report.centre, report.band, None)
    is_grouped = 1 < len(runs) > len(groups)
    plot = usual_plot(runs)
    tables = {"comparison": comparison_table(runs, groups, StudyConfig(plot) if plot else None, part)}
    tables |= run_tables(runs, names, anonymiser, parts.next())
    findings = [finding for run in parts.next().over(runs) for finding in diagnose(run)]
    most = points_per_line(runs, report.plots)
    plots = [plot_data(each, runs, bands if is_grouped else None, most, parts.next()) for each in report.plots]
    clips, titles, left_out = [], [], []
    for clip in report.clips:
        title, part = f"{name_of[clip.run.id]} · {episode_title(clip.episode)}", parts.next()
        try:
            clips.append(clip_data(clip, _video_of(clip, report.render, part), clean, part))
            titles.append(title)
        except (InputError, OSError) as error:
            left_out.append(f"The clip {title} is left out: {describe(error)}")
    methods = list(dict.fromkeys(group.method or group.name for group in groups))
    data = {
        "runs": [
            {"name": name_of[run.id], "group": group_of[run.id], "colour": report.colours.get(run.id, at)}
            for at, run in enumerate(runs)
        ],
        "groups": [{"name": it.name, "colour": methods.index(it.method or it.name)} for it in groups],
        "plots": _cleaned(plots, anonymiser),
        "clips": clips,
    }
    environments = sorted(set(filter(None, map(environment_of, runs))))
    named = ", ".join(environments) if len(environments) <= MOST_NAMED_ENVIRONMENTS else ""
    page = _page(
        anonymiser,
        data,
        title=report.title or named or "Training report",
        facts=[counted(len(runs), "run"), *[counted(len(groups), "group")] * is_grouped, time.strftime("%Y-%m-%d")],
        report=report,
        name_of=name_of,
        tables=tables,
        findings=findings,
        unjudged=sum(not has_learning_curves(run) for run in runs),
        problems=[(name_of[run.id], problem) for run in runs for problem in run.problems],
        diff=diff_runs(runs[0], runs[1], Progress(lambda *_: progress.check())) if len(runs) == 2 else None,
        band_note=describe_band(report.centre, report.band) * is_grouped,
        begins_grouped=sum(len(group.run_ids) > 1 for group in groups) > 1,
        clip_titles=titles,
        left_out=left_out,
    )
    progress.check()
    write_text_whole(out, page)
    return left_out


class _Parts:
    """Divides one progress among several pieces of work."""

    def __init__(self, whole: Progress, count: int) -> None:
        self._whole, self._count, self._begun = whole, count, 0

    def next(self) -> Progress:
        before, self._begun = self._begun, self._begun + 1
        return Progress(lambda done, total: self._whole.report(before + (done / total if total else 0), self._count))


def _groups(report: ReportContents, anonymiser: Anonymiser, progress: Progress) -> list[Group]:
    """Of the report's runs, under clean and distinct names."""
    ids, every = {run.id for run in report.runs}, report.groups
    if not ids <= {run_id for group in every for run_id in group.run_ids}:
        every = with_methods(group_runs(report.runs, Rule(), progress=progress), report.runs, Rule(), progress)
    groups = [replace(group, run_ids=own) for group in every if (own := tuple(filter(ids.__contains__, group.run_ids)))]
    names = short_group_names([anonymiser.text(group.name) for group in groups])
    names = [name if names.count(name) == 1 else f"{name} ({at})" for at, name in enumerate(names, 1)]
    return [replace(group, name=name) for group, name in zip(groups, names, strict=True)]


def _video_of(clip: ReportClip, render: Render | None, progress: Progress) -> Video:
    if isinstance(clip.episode, Video):
        return clip.episode
    if render is None:
        raise InputError("it has to be replayed first")
    return render(clip.run, clip.episode, progress)


def _cleaned(value: object, anonymiser: Anonymiser) -> object:
    match value:
        case str():
            return anonymiser.text(value)
        case dict():
            return {key: _cleaned(item, anonymiser) for key, item in value.items()}
        case [dict(), *_]:
            return [_cleaned(item, anonymiser) for item in value]
    return value


def _page(anonymiser: Anonymiser, data: object, **fields: object) -> str:
    """Whatever the template prints is anonymised and then escaped, so that no field can be forgotten."""

    def finalize(value: object) -> object:
        return value if isinstance(value, Markup) else anonymiser.text(str(value))

    template, style, script = (
        (_RESOURCES / f"report/report.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    style = f"html{{{_theme('light')}}}@media screen and (prefers-color-scheme:dark){{html{{{_theme('dark')}}}}}{style}"
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}"
    markup = {
        "policy": f"{policy}; base-uri 'none'; form-action 'none'",
        "style": style,
        "script": script,
        "data": json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    }
    environment = Environment(autoescape=True, finalize=finalize, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(template).render(fields | {key: Markup(text) for key, text in markup.items()})


def _theme(name: str) -> str:
    """The window's colours, as CSS variables."""
    colours = json.loads((_RESOURCES / f"themes/{name}.json").read_text("utf-8"))
    colours |= {f"run{number}": colour for number, colour in enumerate(colours.pop("runs"))}
    return f"color-scheme:{name};" + "".join(f"--{key}:{colour};" for key, colour in colours.items())


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

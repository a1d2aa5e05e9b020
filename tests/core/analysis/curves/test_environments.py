from pathlib import Path

from rollscope.core.analysis.curves.plots import (
    Plot,
    Split,
    all_tags,
    curve_sections,
    split_sections,
    tags_by_environment,
)
from rollscope.core.runs import Run, Series


def run_in(env):
    series = {tag: Series.of(tag, [0], [1]) for tag in ("episode/return", "loss/value")}
    return Run(env, "run", Path(), Path(), series=series, hparams={"env_id": env} if env else {})


def plots(runs, split=Split.RETURNS, pinned=(), grouped=False):
    sections = split_sections(curve_sections(all_tags(runs), pinned=pinned), tags_by_environment(runs), split, grouped)
    return [(plot.title, [run.id for run in runs if plot.series_of(run)]) for each in sections for plot in each.plots]


def test_returns_of_different_environments_are_apart_unless_the_user_says_otherwise():
    runs, everyone = [run_in("Hopper-v4"), run_in(""), run_in("Ant-v4")], ["Hopper-v4", "", "Ant-v4"]
    assert plots(runs) == [
        ("Ant-v4 · episode/return", ["Ant-v4"]),
        ("Hopper-v4 · episode/return", ["Hopper-v4"]),
        ("Unknown environment · episode/return", [""]),
        ("loss/value", everyone),
    ]
    assert plots(runs, Split.NONE) == [("episode/return", everyone), ("loss/value", everyone)]
    assert [len(run_ids) for _, run_ids in plots(runs, Split.ALL)] == [1] * 6
    assert plots(runs, grouped=True) == plots(runs, Split.ALL)
    assert plots(runs, Split.NONE, grouped=True) == plots(runs, Split.NONE)
    assert plots(runs, pinned=[Plot.of_tag("episode/return")])[0] == ("episode/return", everyone)


def test_a_run_that_names_no_environment_is_no_reason_to_split():
    assert plots([run_in("Ant-v4"), run_in("")])[0] == ("episode/return", ["Ant-v4", ""])

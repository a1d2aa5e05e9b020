import csv
import json
import math
import re
from xml.etree import ElementTree

import pytest
from scipy import stats

from rollscope import InputError, load
from rollscope.core.commands import run_command
from rollscope.core.workspace.python_api import FIGURES, compare
from support.simple_logs import write_run

FINALS = {0.1: [1, 2, 3, 4, 100], 0.2: [7, 9]}


@pytest.fixture
def logs(tmp_path):
    for lr, finals in FINALS.items():
        for seed, final in enumerate(finals):
            curve = [0, final + 4, final - 1, final + 1]
            write_run(tmp_path / "logs" / f"lr={lr}_s{seed}", {"return": curve}, {"lr": lr, "seed": seed, "n": 1})
    return tmp_path / "logs"


@pytest.fixture
def suite(tmp_path):
    for algo, skill in ("good", 0.8), ("poor", 0.2):
        for env, scale in ("Pong-v5", 10), ("Qbert-v5", 1000):
            for seed in range(3):
                curve = [0, scale * (skill + (seed - 1) / 10)]
                write_run(tmp_path / f"suite/{algo}/{env}_s{seed}", {"return": curve}, {"algo": algo, "env": env})
    return tmp_path / "suite"


def printed(capsys, *arguments):
    assert run_command("compare", list(map(str, arguments))) == 0
    return capsys.readouterr().out


def test_json_gives_statistics_over_seeds(logs, capsys):
    five, two = json.loads(printed(capsys, logs, "--tag", "return", "--last", 2, "--json"))["groups"]
    assert [five[key] for key in ("name", "n", "mean", "median", "iqm")] == ["lr=0.1", 5, 22, 3, 3]
    assert five["ci"] == pytest.approx(
        stats.ttest_ind(FINALS[0.1], [0] * 5, equal_var=False, trim=0.25).confidence_interval()
    )
    assert five["mean_ci"] == pytest.approx(stats.ttest_1samp(FINALS[0.1], 0).confidence_interval())
    resampled, _ = json.loads(printed(capsys, logs, "--last", 2, "--interval", "bootstrap", "--json"))["groups"]
    assert 1 <= resampled["ci"][0] < 3 < resampled["ci"][1] < 100
    assert "too narrow" in resampled["note"]
    assert (two["iqm"], two["ci"], two["note"]) == (8, None, "too few seeds for an interval")
    (pooled,) = json.loads(printed(capsys, logs, "--group-by", "n", "--json"))["groups"]
    assert (pooled["name"], pooled["n"]) == ("n=1", 7)


def test_best_score_area_and_steps_to_a_threshold(logs):
    comparison = compare(logs, last=1, threshold=7)
    assert comparison.scores().iloc[0].tolist()[3:7] == [2, 5, pytest.approx((2.5 + 2.5 + 1) / 3), math.inf]
    summary = comparison.summary()
    assert summary[["best", "reached", "steps_to_threshold"]].to_numpy().tolist() == [[26, 3, 100], [12, 2, 100]]
    assert math.isnan(compare(logs, last=1, threshold=8).summary().steps_to_threshold[0])


def test_the_tag_that_was_chosen_is_named_first(logs, capsys):
    assert printed(capsys, logs).startswith("Compared on return at step 300\n")
    assert json.loads(printed(capsys, logs, "--json"))["return_tag"] == compare(logs).return_tag == "return"


def test_a_diverged_or_sparse_run_is_owned_up_to(tmp_path):
    for seed, curve in enumerate([[1, 2, 3], [1, 2, 3], [1, 2, math.nan]]):
        write_run(tmp_path / f"logs/ppo_s{seed}", {"return": curve})
    comparison = compare(load(tmp_path / "logs"))
    assert "no score for 1 run ending in NaN" in comparison.summary().note[0]
    assert comparison.curves()[["step", "n"]].to_numpy().tolist() == [[0, 3], [100, 3], [200, 2]]
    assert "2 runs with fewer than 4 points" in compare(tmp_path / "logs", last=4).summary().note[0]


def test_a_figure_of_one_final_score_a_run_shows_its_interval(tmp_path):
    for seed in range(3):
        write_run(tmp_path / f"logs/ppo_s{seed}", {"return": [100 + 10 * seed]})
    compare(tmp_path / "logs").save_figure(tmp_path / "out.svg")
    bar = ElementTree.parse(tmp_path / "out.svg").find(".//*[@id='LineCollection_1']/{*}path")
    _, bottom, _, top = map(float, re.findall(r"[\d.]+", bar.get("d")))
    assert bottom - top > 50


def test_across_environments(suite, capsys):
    comparison = compare(suite, normalise={"Pong-v5": (0, 10), "qbert-v5": (0, 1000)})
    table = comparison.aggregates()
    assert table.iqm.tolist() == pytest.approx([0.8, 0.2])
    assert table.optimality_gap.tolist() == pytest.approx([0.2, 0.8])
    assert comparison.improvement().to_numpy().tolist() == [["good", "poor", 1, 1, 1]]
    assert comparison.profiles().query("0.31 < threshold < 0.75").groupby("group").share.max().tolist() == [2 / 3, 0]
    assert re.search(r"good +6 +2 +0\.875 ", printed(capsys, suite))
    assert "pools 2 environments" in printed(capsys, suite, "--group-by", "algo")
    with pytest.raises(InputError, match="no normalising scores for Qbert-v5"):
        compare(suite, normalise={"Pong-v5": (0, 10)}).aggregates()


@pytest.mark.parametrize("kind", FIGURES[1:])
def test_a_figure_is_a_column_wide_with_embedded_text(suite, tmp_path, capsys, kind):
    printed(capsys, suite, "--figure", tmp_path / "out.pdf", "--kind", kind)
    content = (tmp_path / "out.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 234 " in content
    assert b"/FontFile2" in content
    assert b"/Type3" not in content


def test_labels_stay_text_and_the_numbers_can_be_saved(logs, tmp_path):
    comparison, awkward = compare(logs), r"_a $\oops{$ <b>"
    comparison.save_figure(tmp_path / "out.svg", labels={"lr=0.1": awkward}, y_label="$1 to $2", title="A\x00B")
    texts = {text.text for text in ElementTree.parse(tmp_path / "out.svg").iterfind(".//{*}text")}
    assert {f"{awkward} (n=5)", "$1 to $2", "A B"} <= texts
    comparison.save_figure(tmp_path / "out.csv", band="range")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows[-1] == ["", "lr=0.2", "300.0", "9.0", "8.0", "10.0", "2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tag", "retrun"], "no run has a finite value of retrun; try return"),
        (["--group-by", "LR"], "no run has the hparam LR"),
        (["--last", "0"], "at least the last 1 point"),
        (["--pattern", "("], "not a regular expression"),
        (["--pattern", "sac"], "found in no run's name, such as lr=0.1_s0"),
        (["--threshold", "nan"], "must be a finite number"),
        (["--at", "inf"], "must be a finite number"),
        (["--figure", "out.doc"], "must end in .pdf"),
        (["--normalise", "missing.csv"], "missing.csv"),
    ],
)
def test_a_bad_argument_gives_one_line(logs, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        run_command("compare", [str(logs), *arguments])
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line

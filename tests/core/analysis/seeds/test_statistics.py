import itertools

import numpy as np
import pytest
from scipy import stats

from rollscope import InputError
from rollscope.core.analysis.curves.downsampling import Pyramid
from rollscope.core.analysis.figures.markup import as_latex, as_markdown
from rollscope.core.analysis.seeds import benchmark
from rollscope.core.analysis.seeds.bands import Band, aggregate
from rollscope.core.analysis.seeds.estimates import Centre, Interval, estimate
from rollscope.core.analysis.seeds.normalising import read_references

PEERS = {
    Centre.MEAN: np.mean,
    Centre.MEDIAN: np.median,
    Centre.IQM: lambda values, axis=0: stats.trim_mean(values, 0.25, axis),
}
RNG = np.random.default_rng(0)
OURS, THEIRS = ([RNG.normal(middle + shift, 0.3, 8) for middle in (0.2, 0.6, 1.1)] for shift in (0.1, 0))


def line(x, y):
    return Pyramid().line(np.array(x, float), np.array(y, float))


def scipy_interval(samples, statistic):
    """SciPy resamples each sample by itself, which is the stratified bootstrap."""
    return tuple(stats.bootstrap(samples, statistic, method="percentile", rng=1).confidence_interval)


@pytest.mark.parametrize("centre", Centre)
@pytest.mark.parametrize("count", [3, 8, 21])
def test_centres_and_their_bootstrap_intervals_agree_with_scipy(centre, count):
    values = np.random.default_rng(count).normal(size=count)
    found = estimate(values, centre, Interval.BOOTSTRAP)
    assert found.value == pytest.approx(PEERS[centre](values))
    assert found.interval == pytest.approx(scipy_interval([values], PEERS[centre]), abs=0.06)


def test_resampling_is_seeded_and_needs_three_seeds():
    values = OURS[0]
    how = Centre.IQM, Interval.BOOTSTRAP
    assert estimate(values, *how) == estimate(values[::-1], *how) != estimate(values, *how, seed=1)
    assert estimate(values[:2], Centre.IQM).interval is None
    assert benchmark.interquartile_mean([values, values[:2]]).interval is None
    assert benchmark.probability_of_improvement([values], [values[:2]]).interval is None


def test_runs_are_aligned_and_never_extrapolated():
    lines = [line([0, 10, 20], [0, 10, 20]), line([5, 15], [105, 115]), line([0, 30], [-30, 0])]
    found = aggregate(lines, Centre.MEAN, Band.RANGE)
    assert found.x.tolist() == [0, 5, 10, 15, 20, 30]
    assert found.n.tolist() == [2, 3, 3, 3, 2, 1]
    assert found.centre == pytest.approx([-15, 85 / 3, 100 / 3, 115 / 3, 5, 0])
    np.testing.assert_allclose(found.high, [0, 105, 110, 115, 20, np.nan])
    assert found.x[found.falls()].tolist() == [15, 20]
    assert np.isfinite(aggregate(lines, Centre.MEAN, Band.BOOTSTRAP).low).tolist() == (found.n == 3).tolist()


def test_the_end_of_one_run_does_not_pass_for_the_whole_group():
    found = aggregate([line([0, end], [1, 1]) for end in (50, 90, 92, 99, 100)], Centre.MEAN, Band.BOOTSTRAP)
    labels = found.fall_labels(found.falls(), least_gap=10)
    assert {found.x[place]: text for place, text in labels.items()} == {50: "n=4", 90: "n=3→1"}
    firm, thin = (found.x[np.isfinite(part)].tolist() for part in found.centre_by_support())
    assert (firm, thin) == ([0, 50, 90, 92], [92, 99, 100])


@pytest.mark.parametrize(
    ("band", "edges"),
    [
        (Band.DEVIATION, lambda values: values.mean() + np.array([-1, 1]) * stats.tstd(values)),
        (Band.STANDARD_ERROR, lambda values: values.mean() + np.array([-1, 1]) * stats.sem(values)),
        (Band.BOOTSTRAP, lambda values: scipy_interval([values], np.mean)),
    ],
)
def test_bands_agree_with_scipy(band, edges):
    found = aggregate([line([0, 1], pair) for pair in zip(*OURS[:2], strict=True)], Centre.MEAN, band)
    for place in 0, 1:
        tolerance = 0.02 if band is Band.BOOTSTRAP else 1e-12
        assert (found.low[place], found.high[place]) == pytest.approx(edges(OURS[place]), abs=tolerance)


def test_points_at_one_step_count_as_their_mean_and_a_zoom_finds_the_logged_steps():
    assert aggregate([line([0, 0, 1], [2, 4, 5])], Centre.MEAN, Band.RANGE).centre.tolist() == [3, 5]
    steps = np.arange(100_000)
    spiky = [line(steps, steps == 777), line(steps, steps * 0)]
    assert aggregate(spiky, Centre.MEAN, Band.RANGE, focus=(700, 900)).high.max() == 1


def test_scores_across_environments_worked_by_hand():
    strata = [np.array([0, 0.2, 0.4, 3]), np.array([0.5, 0.9, 1, 2])]
    assert benchmark.interquartile_mean(strata).value == pytest.approx((0.4 + 0.5 + 0.9 + 1) / 4)
    assert benchmark.optimality_gap(strata).value == pytest.approx((1 + 0.8 + 0.6 + 0.5 + 0.1) / 8)
    share, low, high = benchmark.performance_profile(strata, np.array([-1, 0.4, 1, 3]))
    assert share.tolist() == [1, 5 / 8, 2 / 8, 0]
    assert (low[1], high[1]) == (4 / 8, 7 / 8)


def test_stratified_intervals_agree_with_scipy():
    def iqm(*samples, axis):
        return stats.trim_mean(np.concatenate(samples, axis), 0.25, axis)

    def gap(*samples, axis):
        return 1 - np.minimum(np.concatenate(samples, axis), 1).mean(axis)

    assert benchmark.interquartile_mean(OURS).interval == pytest.approx(scipy_interval(OURS, iqm), abs=0.01)
    assert benchmark.optimality_gap(OURS).interval == pytest.approx(scipy_interval(OURS, gap), abs=0.01)


def test_probability_of_improvement_is_the_mann_whitney_statistic():
    def chance(*samples, axis):
        pairs = zip(samples[:3], samples[3:], strict=True)
        return np.mean([stats.mannwhitneyu(*pair, axis=axis, method="asymptotic").statistic / 64 for pair in pairs], 0)

    ours, theirs = ([scores.round(1) for scores in strata] for strata in (OURS, THEIRS))
    found = benchmark.probability_of_improvement(ours, theirs)
    assert found.value == pytest.approx(chance(*ours, *theirs, axis=0))
    assert found.interval == pytest.approx(scipy_interval([*ours, *theirs], chance), abs=0.02)


def test_only_groups_that_ran_everywhere_are_ranked():
    ran = {"a": "xy", "b": "xyz", "c": "x"}
    scores = {name: dict.fromkeys(environments, OURS[0]) for name, environments in ran.items()}
    assert benchmark.largest_full_table(scores) == (["a", "b"], ["x", "y"])


@pytest.mark.parametrize(
    "text",
    [
        "Pong,-20.5,14\n",
        "\ufeffAtari scores\n\nGame;Random;Human\nPong;-20,5;14\n;;\n",
        "env\thuman\trandom\r\nPong\t14\t-20.5\r\n",
    ],
)
def test_normalising_scores_read_as_people_save_them(tmp_path, text):
    (tmp_path / "scores.csv").write_text(text, encoding="utf-8")
    assert read_references(tmp_path / "scores.csv") == {"Pong": (-20.5, 14)}


def test_a_bad_row_of_normalising_scores_is_named(tmp_path):
    (tmp_path / "scores.csv").write_text("Pong,0,1\nQbert,0,many\n")
    with pytest.raises(InputError, match=r"scores\.csv, line 2"):
        read_references(tmp_path / "scores.csv")


def test_tables_for_documents_are_escaped():
    cells = [["Group", "95%"], ["[a_b] & $x$|\n\\input{y}", "1"]]
    assert as_markdown(cells, [False, True]).splitlines() == [
        "| Group | 95% |",
        "| --- | ---: |",
        r"| \[a\_b\] \& \$x\$\| \\input{y} | 1 |",
    ]
    body = itertools.filterfalse(r"\hline".__eq__, as_latex(cells, [False, True]).splitlines())
    assert list(body) == [
        r"\begin{tabular}{lr}",
        r"Group & 95\% \\",
        r"{[}a\_b] \& \$x\$\textbar{} \textbackslash{}input\{y\} & 1 \\",
        r"\end{tabular}",
    ]

from pathlib import Path

import numpy as np
import pytest

from rollscope.core.analysis.diagnosis.change_points import StepSelection, what_moved_first
from rollscope.core.analysis.diagnosis.incidents import IncidentKind, find_incidents, incidents_in
from rollscope.core.runs import Restart, Run, Series, StepUnit

RETURN = "episode/return"
STEPS = np.arange(1000) * 100.0
LEARNING = 500 * (1 - np.exp(-STEPS / 40_000))
STRETCH = StepSelection("run", RETURN, 55_000, 75_000, None)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(0, size, len(STEPS))


def run_of(curves):
    series = {tag: each if isinstance(each, Series) else Series.of(tag, STEPS, each) for tag, each in curves.items()}
    return Run("run", "run", Path(), Path(), series=series)


def incidents_of(curves):
    return find_incidents(run_of(curves), RETURN)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (3, -2000)])
def test_a_collapse_is_found_where_it_was_planted_at_any_scale(scale, shift):
    values = LEARNING * np.interp(STEPS, [60_000, 63_000, 80_000, 85_000], [1, 0.1, 0.1, 1]) + noise(25)
    (found,) = incidents_in(STEPS, values * scale + shift)
    assert found.kind is IncidentKind.COLLAPSE
    assert (found.start, found.end) == pytest.approx((60_000, 63_000), abs=1500)


def test_the_many_short_episodes_after_a_collapse_do_not_hide_it():
    lengths = np.concatenate([np.arange(10, 500, 8), np.full(30, 500), np.full(3000, 9)])
    (found,) = incidents_in(np.cumsum(lengths, dtype=float), lengths.astype(float))
    assert (found.kind, found.text[:26]) == (IncidentKind.COLLAPSE, "fell from about 500 to 9 b")


def test_a_spike_is_found_at_its_very_step():
    values = LEARNING + noise(10)
    values[437] = -900
    assert [(found.kind, found.start) for found in incidents_in(STEPS, values)] == [(IncidentKind.SPIKE, 43_700)]


def test_a_stall_is_found_from_where_the_gains_end():
    (found,) = incidents_in(STEPS, np.minimum(STEPS / 100, 250) + noise(20))
    assert found.kind is IncidentKind.STALL
    assert (found.start, found.end) == pytest.approx((25_000, 99_900), abs=4000)


def test_the_first_nan_is_that_of_any_series_that_breaks_down_and_not_a_gap():
    gaps = {"late": np.where(STEPS < 500, np.nan, 1), "rare": np.where(STEPS % 1000, np.nan, 1)}
    (found,) = incidents_of({RETURN: LEARNING, "loss": np.where(STEPS < 70_000, 1, np.nan), **gaps})
    assert (found.kind, found.text) == (IncidentKind.NAN, "loss became nan at step 70,000")


def test_healthy_noisy_runs_raise_nothing():
    for seed in range(20):
        assert incidents_in(STEPS, LEARNING + noise(60, seed)) == []
        assert incidents_in(STEPS, np.convolve(LEARNING + noise(150, seed), np.ones(50) / 50)[:1000]) == []


@pytest.mark.parametrize("values", [np.full(1000, np.nan), np.full(1000, 1e308), noise(1e300), np.zeros(1000)])
def test_odd_curves_are_searched_without_a_fault(values):
    assert IncidentKind.COLLAPSE not in [found.kind for found in incidents_of({RETURN: values})]
    assert what_moved_first(run_of({"odd": values}), STRETCH).points == []


def test_leads_come_in_the_order_of_events_and_leave_out_what_kept_its_course():
    findings = what_moved_first(
        run_of(
            {
                RETURN: LEARNING * (STEPS < 68_000) + noise(10),
                "late and huge": 1000 * (STEPS >= 72_000) + noise(1, 1),
                "early": 5 - 2 * (STEPS >= 60_000) + noise(0.2, 2),
                "broken": np.where(STEPS < 65_000, 1 + noise(0.1, 3), np.nan),
                "noisy": noise(50, 4),
                "counting": STEPS,
                "levelling off": np.maximum(1 - STEPS / 60_000, 0),
                "constant": np.ones(1000),
                "in iterations": Series.of("in iterations", STEPS, STEPS > 60_000, step_unit=StepUnit.ITERATION),
            }
        ),
        STRETCH,
    )
    assert [point.tag for point in findings.points] == ["early", "broken", "late and huge"]
    onsets = [point.onset for point in findings.points]
    assert onsets == pytest.approx([60_000, 65_000, 72_000], abs=800)
    assert (findings.points[0].before, findings.points[0].after) == pytest.approx((5, 3), abs=0.3)
    assert (findings.steady, findings.unjudged) == (4, 1)


def test_of_two_that_move_together_the_sharper_leads():
    jump = STEPS >= 60_000
    findings = what_moved_first(run_of({"faint": 2 * jump + noise(1), "sharp": 50 * jump + noise(1, 1)}), STRETCH)
    assert [point.tag for point in findings.points] == ["sharp", "faint"]


@pytest.mark.parametrize(
    ("rate", "leads"),
    [
        (np.where(STEPS < 70_000, 1e-3, 1e4), True),
        (np.where(STEPS < 70_000, 1e-3 + noise(1e-5), 1e-5), False),  # as one that adapts to the KL
    ],
)
def test_a_setting_that_had_been_constant_leads_an_earlier_symptom(rate, leads):
    findings = what_moved_first(run_of({"entropy": 50 * (STEPS >= 60_000) + noise(1), "train/lr": rate}), STRETCH)
    assert [point.tag for point in findings.points] == ["train/lr", "entropy"][:: 1 if leads else -1]


def test_the_upheaval_at_the_start_of_training_does_not_hide_a_later_move():
    loss = [7.8, 0.43, 0.55, 0.25, 0.08, 0.03, 0.05, 0.04, 0.06, 0.03, 0.04, 0.05, 0.6, 0.5]
    run = run_of({"loss": Series.of("loss", np.arange(14) * 5500, loss)})
    assert [(point.tag, point.onset) for point in what_moved_first(run, STRETCH).points] == [("loss", 66_000)]


@pytest.mark.parametrize("points", [300, 3_000, 100_000])
@pytest.mark.parametrize("share", [0.02, 0.1, 1])
def test_a_dip_that_recovered_stays_a_collapse_however_long_the_run_goes_on(points, share):
    steps = np.linspace(0, 1e6, points)
    course = np.interp(steps, [0, 3000, 7000, 30_000, 31_000, 45_000, 46_000], [20, 141, 494, 494, 203, 203, 500])
    so_far = slice(int(points * (0.044 + share)))
    values = course + np.random.default_rng(0).normal(0, 8, points)
    (found,) = incidents_in(steps[so_far], values[so_far])
    assert found.kind is IncidentKind.COLLAPSE
    assert (found.start, found.end) == pytest.approx((30_000, 31_000), abs=11_000)


def test_one_bad_evaluation_stays_flagged_among_many_good_ones():
    values = np.array([20, 141, 480, 494, 490, 494, 497, 203, *[500] * 50], float)
    for count in 20, len(values):
        (found,) = incidents_in(np.arange(count) * 5000.0, values[:count])
        assert (found.kind, found.end) == (IncidentKind.COLLAPSE, 35_000)


def test_a_nan_that_a_resume_took_back_is_no_incident():
    steps, values = np.append(STEPS[:600], STEPS[500:]), np.concatenate([LEARNING[:599], [np.nan], LEARNING[500:]])
    assert incidents_of({RETURN: Series.of(RETURN, steps, values, restarts=[Restart(STEPS[500], 600)])}) == []


@pytest.mark.parametrize("rise", [[141], [20, 80, 141, 350, 480], [141, 141, 494]])
@pytest.mark.parametrize("later", [10, 47, 1000])
def test_a_fall_straight_from_the_first_peak_is_a_collapse(rise, later):
    values = np.array([*rise, 494, 203, *[500] * later], float)
    (found,) = incidents_in(np.arange(len(values), dtype=float), values)
    assert (found.kind, found.end) == (IncidentKind.COLLAPSE, len(rise) + 1)

import json
import math
import re
from dataclasses import replace

import pytest

import rollscope as rs
from rollscope.core.training.sweeps.opening import job_for
from rollscope.core.training.sweeps.plan import make_plan
from rollscope.core.training.sweeps.sweep_file import SWEEP_FILE, read_sweep_file, write_sweep_file
from support.sweeps import record_of


def plan(**space):
    return make_plan("CartPole-v1", "ppo", space.pop("settings", None), **space)


def drawn(key, text, samples=400):
    return [trial.values[key] for trial in plan(random={key: text}, samples=samples).trials]


def test_a_new_sweep_has_the_defaults_of_its_kind_and_a_stored_one_keeps_its_own(tmp_path):
    made = make_plan("MiniGrid-DoorKey-5x5-v0", "ppo")
    stored = replace(made, env="Hopper-v5", settings={"steps": 100})
    new, old = (job_for(tmp_path, each, each.trials[0]).recipe.config for each in (made, stored))
    assert new["wrappers"] == "MiniGridSymbols"
    assert (old["log_std_init"], old["normalize_obs"], old["scale_actions"]) == (0, False, False)


def test_a_grid_takes_every_combination_seed_by_seed():
    made = plan(grid={"lr": "1e-3, 0.001,3e-4,", "hidden": "[64,64],[8]"}, seeds=2, settings={"seed": 7})
    stems = ["lr=0.001,hidden=64-64", "lr=0.001,hidden=8", "lr=0.0003,hidden=64-64", "lr=0.0003,hidden=8"]
    assert [trial.name for trial in made.trials] == [f"{stem}_seed{seed}" for seed in (7, 8) for stem in stems]
    assert made.trials[-2].values == {"lr": 3e-4, "hidden": [64, 64]}
    assert [trial.name for trial in plan(grid={"seed": [3, 9]}).trials] == ["seed3", "seed9"]


def test_awkward_values_get_folders_of_their_own():
    values = '"a,b", ../../up, Up, up, {"x": [1, 2]}'
    trials = plan(grid={"env_kwargs.a/b": values}).trials
    assert [trial.values["env_kwargs.a/b"] for trial in trials] == ["a,b", "../../up", "Up", "up", {"x": [1, 2]}]
    assert len({trial.name.lower() for trial in trials}) == 5
    assert all(re.fullmatch(r"\w[\w.,=+-]*", trial.name) for trial in trials)


def test_draws_follow_their_ranges():
    rates = drawn("lr", "Log-Uniform(1e-6, 1e-2)")
    decades = [sum(math.floor(math.log10(rate)) == power for rate in rates) for power in range(-6, -2)]
    assert sum(decades) == 400
    assert min(decades) > 70
    discounts = drawn("gamma", "uniform(0.99,0.999)")
    assert 0.99 <= min(discounts) < 0.9902 < 0.9988 < max(discounts) <= 0.999
    assert sum(discounts) / 400 == pytest.approx(0.9945, abs=4e-4)
    assert sorted(drawn("n_epochs", "uniform(2,5)")) == [2, 3, 4, 5]
    assert sorted(drawn("hidden", "choice([8],[8,8])")) == [[8], [8, 8]]


def test_more_seeds_or_samples_extend_a_plan_and_other_settings_do_not():
    space = {"grid": {"gamma": [0.9, 0.99]}, "random": {"lr": "loguniform(1e-5,1e-2)"}}
    first = plan(**space, samples=3)
    assert len(first.trials) == 6
    assert plan(**space, samples=5, seeds=2).extends(first)
    assert not plan(**space, samples=2).extends(first)
    assert not plan(**space, samples=3, settings={"steps": 5}).extends(first)


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        ({"grid": {"rl": "1,2"}}, "no setting 'rl'"),
        ({"grid": {"lr": "1e-3,fast"}}, "lr must be a number"),
        ({"grid": {"lr": []}}, "at least one value"),
        ({"grid": {"lr": "uniform(0,1)"}}, "a range for random search"),
        ({"random": {"lr": "0,1"}}, "must be uniform"),
        ({"random": {"lr": "uniform(1)"}}, "two numbers"),
        ({"random": {"lr": "uniform(2,1)"}}, "lower number"),
        ({"random": {"lr": "uniform(0,inf)"}}, "lower number"),
        ({"random": {"lr": "loguniform(0,1)"}}, "above 0"),
        ({"random": {"gamma": "uniform(0.5,2)"}}, "at most 1"),
        ({"random": {"lr": [1]}, "grid": {"lr": [1]}}, "both"),
        ({"grid": {"seed": "1,2"}, "seeds": 3}, "not both"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": 10**9}, "at most 10,000"),
    ],
)
def test_a_bad_space_is_refused_with_its_cause(space, cause):
    with pytest.raises(rs.InputError, match=cause):
        plan(**space)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda stored: stored.update(version=2), "newer Rollscope"),
        (lambda stored: stored["plan"]["trials"][0].update(name="../elsewhere"), "within the sweep"),
        (lambda stored: stored["plan"].update(trials=[]), "needs trials"),
        (lambda stored: stored.update(endings={"seed0": {"state": "running"}}), "damaged"),
        (lambda stored: stored.pop("plan"), "damaged"),
    ],
)
def test_the_sweep_file_reads_back_unless_it_is_newer_or_damaged(tmp_path, spoil, cause):
    record = record_of(grid={"hidden": "[4],[8]"}, parallel=3)
    write_sweep_file(tmp_path, record)
    assert read_sweep_file(tmp_path) == record
    stored = json.loads((tmp_path / SWEEP_FILE).read_text())
    spoil(stored)
    (tmp_path / SWEEP_FILE).write_text(json.dumps(stored))
    with pytest.raises(rs.InputError, match=cause):
        read_sweep_file(tmp_path)

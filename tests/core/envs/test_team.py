import copy
from contextlib import closing
from pkgutil import iter_modules

import numpy as np
import pytest
from pettingzoo import sisl
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.utils import BaseParallelWrapper

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.envs.factory.floor import ACTIONS
from rollscope.core.envs.frames import frame_of
from rollscope.core.envs.making import check_env_id, imports_code, make_env
from rollscope.core.envs.team.ids import team_ids
from support.teams import Shifts

PURSUIT = max(f"pettingzoo.sisl.{it.name}" for it in iter_modules(sisl.__path__) if it.name.startswith("pursuit_v"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("robots", [2, 3, 4])
def test_the_factory_passes_pettingzoos_tests(robots):
    parallel_api_test(rs.MultiRobotFactory(robots), num_cycles=60)
    parallel_seed_test(lambda: rs.MultiRobotFactory(robots), num_cycles=20)


def placed(*tiles):
    env = rs.MultiRobotFactory(2, spill_chance=0)
    env.reset(seed=0)
    for floor, tile in zip(env.floors.values(), tiles, strict=True):
        floor.robot = tile
        floor.dirt.clear()
    return env


def act(env, *names):
    _, rewards, _, _, infos = env.step(dict(zip(env.agents, map(ACTIONS.index, names), strict=True)))
    return list(rewards.values()), infos["robot_0"]["monitor"].summary()


def test_robots_collide():
    rewards, counts = act(env := placed((1, 1), (1, 2)), "right", "left")
    assert (rewards, counts["collisions"], counts["agents/robot_1/collisions"]) == ([-0.1, -0.1], 2, 1)
    assert [floor.robot for floor in env.floors.values()] == [(1, 1), (1, 2)]
    assert sorted(act(placed((1, 1), (1, 3)), "right", "left")[0]) == [-0.1, 0]


def test_robots_share_the_dirt():
    env = placed((1, 1), (1, 2))
    env.floors["robot_0"].soil((1, 2), 1)
    rewards, counts = act(env, "clean", "clean")
    assert (rewards, env.floors["robot_0"].dirt) == ([-0.1, 1], {})
    assert [counts[f"{whose}dirt_cleaned"] for whose in ("agents/robot_0/", "agents/robot_1/", "")] == [0, 1, 1]


@pytest.mark.parametrize("robots", [1, 5, 2.5])
def test_the_factory_takes_two_to_four(robots):
    with pytest.raises(InputError, match="from 2 to 4"):
        rs.MultiRobotFactory(robots)


def test_a_monitors_key_is_the_sum_of_its_agents():
    monitor = rs.Monitor()
    monitor.declare("idle", agents=["a"])
    for levels in (5, 1), (1, 2):
        monitor.tick()
        monitor.add("hits", 2, agent="a")
        monitor.remove("hits", agent=0)
        monitor = copy.deepcopy(monitor)
        for agent, level in zip("ab", levels, strict=True):
            monitor.set("load", level, agent=agent)
    monitor.declare("hits", "sum")
    monitor.declare("load", "max")
    hits = {"hits": 2, "agents/a/hits": 4, "agents/0/hits": -2}
    load = {"load": 6, "agents/a/load": 5, "agents/b/load": 2}
    assert monitor.summary() == {"idle": 0, "agents/a/idle": 0} | hits | load
    assert monitor.current()["hits"] == 1


def test_only_well_known_modules_are_imported_unasked():
    assert "mpe2.simple_spread_v4" in team_ids()
    assert list(map(imports_code, ["mpe2.simple_spread_v4", "support.teams", "this", "Cartpole"])) == [0, 1, 0, 0]
    with pytest.raises(InputError, match="--trust"):
        make_env("support.teams")
    with pytest.raises(InputError, match="has no parallel_env"):
        make_env("pettingzoo.classic.tictactoe_v3")
    for typed in "mpe2.simple_spred_v4", "simple_spread_v4":
        with pytest.raises(InputError, match=r"did you mean mpe2\.simple_spread_v4"):
            check_env_id(typed)
    with pytest.raises(InputError, match=f"did you mean {PURSUIT}"):
        check_env_id("pettingzoo.sisl.pursuit_v3")


def test_a_module_is_found_without_running_its_package(tmp_path, monkeypatch):
    (tmp_path / "crew/inner").mkdir(parents=True)
    (tmp_path / "crew/__init__.py").write_text("raise SystemExit")
    (tmp_path / "crew/inner/floor.py").write_text("from support.teams import parallel_env")
    monkeypatch.syspath_prepend(tmp_path)
    assert list(map(imports_code, ["crew", "crew.inner", "crew.inner.floor", "crew.other.floor"])) == [0, 0, 1, 0]


def test_closing_one_leaves_the_fonts_of_another():
    with closing(make_env("mpe2.simple_reference_v3", render=True)) as env:
        make_env("mpe2.simple_reference_v3").close()
        env.reset(seed=0)
        assert env.render().shape == (700, 700, 3)


class Doubled(BaseParallelWrapper):
    def step(self, actions):
        observations, rewards, *others = self.env.step(actions)
        return observations, {agent: 2 * reward for agent, reward in rewards.items()}, *others


def spread():
    from mpe2 import simple_spread_v4

    return simple_spread_v4.parallel_env(N=2, max_cycles=3)


def pursuit():
    return make_env(PURSUIT, {"max_cycles": 2, "n_evaders": 2, "n_pursuers": 2}).unwrapped.parallel


def play(env):
    """Only the first episode is seeded."""
    returns = []
    for seed in 0, None:
        _, infos = env.reset(seed=seed)
        returns.append(0)
        while env.agents:
            masks = {agent: infos[agent].get("action_mask") if agent != 7 else None for agent in env.agents}
            actions = {agent: env.action_space(agent).sample(mask) for agent, mask in masks.items()}
            _, rewards, _, _, infos = env.step(actions)
            returns[-1] += sum(rewards.values())
    return returns


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The old environment creation API")
@pytest.mark.parametrize("make", [rs.MultiRobotFactory, spread, pursuit, Shifts])
def test_a_recorder_keeps_a_teams_episodes(tmp_path, caplog, make):
    repeats = True if make in (spread, pursuit) else None  # trying takes a process
    with closing(rs.EpisodeRecorder(Doubled(make()), tmp_path, repeats=repeats)) as env:
        returns = np.divide(play(env), 2)
    listed = rs.episodes(rs.load(tmp_path)[0])
    assert [each.episode_return for each in listed] == pytest.approx(returns)
    with listed[1].open(trust=make is Shifts) as episode:
        assert episode.signals.returns[-1] == pytest.approx(returns[1])
        assert episode.signals.agents == tuple(map(str, env.possible_agents))
    assert not caplog.records


def test_a_recorders_run_has_each_agents_curves(tmp_path):
    with closing(rs.EpisodeRecorder(Shifts(), tmp_path, repeats=True)) as env:
        returns = play(env)
    (run,) = rs.load(tmp_path)
    curves = {tag.removeprefix("counters/"): series.values.tolist() for tag, series in run.series.items()}
    assert [curves[f"{whose}answers"] for whose in ("agents/early/", "agents/late/", "")] == [[3, 3], [4, 4], [7, 7]]
    assert curves["agents/7/return"] == [-6, -6]
    assert np.sum([curves[f"agents/{agent}/return"] for agent in env.possible_agents], axis=0).tolist() == returns
    assert run.series["counters/answers"].steps.tolist() == [6, 12]
    assert run.counter_reductions["agents/7/return"] == ["sum"]


def test_recorded_counters_join_a_run_that_has_its_own_returns(tmp_path):
    class Rare(Shifts):
        episodes = 0

        def reset(self, seed=None, options=None):
            self.episodes += 1
            observations, infos = super().reset(seed)
            return observations, infos | ({"rare": 5} if self.episodes == 2 else {})

    with closing(rs.EpisodeRecorder(Rare(), tmp_path / "episodes", repeats=True)) as env:
        first, second = play(env)
    (tmp_path / "progress.csv").write_text(f"global_step,charts/episodic_return\n106,{first}\n112,{second}\n")
    (run,) = rs.load(tmp_path)
    assert "episode/return" not in run.series
    assert run.series["counters/answers"].steps.tolist() == [106, 112]
    assert (run.series["counters/rare"].steps.tolist(), run.series["counters/rare"].values.tolist()) == ([112], [5])


def test_a_slash_in_an_agents_name_does_not_nest_its_counters(tmp_path):
    class Sides(Shifts):
        possible_agents = ("red/0",)

        def reset(self, seed=None, options=None):
            self.agents, self.monitor = ["red/0"], rs.Monitor()
            return {"red/0": 0}, {"red/0": {}}

        def step(self, actions):
            self.agents = []
            self.monitor.add("hits", agent=next(iter(actions)))
            return {"red/0": 0}, {"red/0": 2}, {"red/0": True}, {}, {"red/0": {"monitor": self.monitor}}

    with closing(rs.EpisodeRecorder(Sides(), tmp_path, repeats=True)) as env:
        play(env)
    assert {"counters/agents/red_0/hits", "counters/agents/red_0/return"} < rs.load(tmp_path)[0].series.keys()


def test_a_team_that_draws_nothing_shows_what_its_agents_see():
    env = make_env(Shifts)
    assert (frame_of(env, env.reset(seed=0)[0]) != frame_of(env, env.reset(seed=1)[0])).any()
    assert frame_of(env, env.reset(seed=0)[0]).shape == (128, 192, 3)


def test_what_a_recorder_cannot_follow_does_not_reach_the_learner(tmp_path, caplog):
    class Odd(Shifts):
        def reset(self, seed=None, options=None):
            return super().reset(seed)[0], {"early": {"action_mask": [1]}}

    assert rs.EpisodeRecorder(Odd(), tmp_path).reset()[1] == {"early": {"action_mask": [1]}}
    assert "stopped recording" in caplog.text

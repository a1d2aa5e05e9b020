from pathlib import Path

import pytest

from rollscope.core.analysis.curves.plots import curve_sections
from rollscope.core.runs import Run, Series
from rollscope.core.runs.terms import cause_tags, term_tags


def run_with(tags):
    return Run("id", "run", Path(), Path(), series={tag: Series.of(tag, [0], [1]) for tag in tags.split()})


@pytest.mark.parametrize(
    ("tags", "names"),
    [
        ("Episode_Reward/alive Episode_Reward/dof_acc_l2 Train/mean_reward", "alive dof_acc_l2"),
        ("reward/forward reward/energy reward/total reward/energy_std", "forward energy"),
        ("train/rewards/format/mean train/rewards/format/std train/rewards/length/mean train/reward", "format length"),
        ("info/reward_run info/ctrl_cost info/alive_bonus info/x_position", "run ctrl_cost alive_bonus"),
        ("train/extrinsic_reward train/intrinsic_reward train/episode_reward", "extrinsic intrinsic"),
        ("counters/reward_ctrl counters/x_velocity counters/reward", "ctrl"),
        ("reward/速度 reward/能量", "速度 能量"),
        ("eval/reward/a eval/reward/b train/reward/c train/reward/d", "c d"),
        ("eval_reward_episode_reward_mean collection_reward_reward_mean red_episode_reward blue_episode_reward", ""),
        ("reward/ppo reward/dqn reward/random reward/a2c_seed1 reward/td3", ""),
        ("rewards/step rewards/iter rewards/time", ""),
        ("reward/reward reward/reward_min reward/reward_max", ""),
        ("reward/train reward/eval reward/mean reward/avg_100", ""),
        ("rewards/chosen rewards/rejected rewards/margins", ""),
        ("loss/reward_head loss/gradient_penalty train/reward_loss train/reward_scale", ""),
        ("rollout/ep_rew_mean eval/mean_reward eval/best_reward", ""),
    ],
)
def test_terms_are_known_by_their_names(tags, names):
    found = term_tags(run_with(tags))
    assert list(found.tags if found else ()) == names.split()


def test_causes_are_known_by_their_names():
    assert list(cause_tags(run_with("termination/fell env/done_reason/goal loss/done"))) == ["fell", "goal"]
    assert not cause_tags(run_with("done/success"))


def test_with_no_return_beside_them_they_may_be_returns():
    assert curve_sections(frozenset(["reward/mine", "reward/theirs", "loss"]))[0].title == "Returns"


def test_terms_stay_in_their_section():
    tags = "Train/mean_reward Episode_Reward/alive reward/total reward/a reward/b reward/b_std counters/reward_ctrl"
    sections = {each.title: [plot.title for plot in each.plots] for each in curve_sections(frozenset(tags.split()))}
    assert sections == {
        "Returns": ["Train/mean_reward", "reward/total"],
        "counters": ["counters/reward_ctrl"],
        "Episode_Reward": ["Episode_Reward/alive"],
        "reward": ["reward/a", "reward/b", "reward/b_std"],
    }

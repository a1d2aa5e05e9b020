import gymnasium as gym
import pytest

import rollscope as rs
from rollscope.core.envs.making import make_env
from rollscope.core.runs.text_episode import frames_of_texts


class Counting(gym.Env):
    metadata = {"render_modes": ["ansi"]}  # noqa: RUF012
    observation_space = gym.spaces.Dict({"said": gym.spaces.Text(9), "count": gym.spaces.Discrete(9)})
    action_space = gym.spaces.Discrete(2)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return {"said": "go", "count": 0}, {}

    def step(self, action):
        self.count += 1
        return {"said": "on" * self.count, "count": self.count}, 1.0, self.count == 2, False, {}

    def render(self):
        return "#" * self.count


def texts_of(episode, **options):
    with episode.open(**options) as opened:
        return [[(turn.role, turn.text) for turn in frame] for frame in frames_of_texts(opened.signals.details)]


def test_text_is_rendered_only_where_there_are_no_pictures_or_it_is_asked_for():
    assert make_env(Counting, render=True).render_mode == "ansi"
    assert make_env("FrozenLake-v1", render=True).render_mode == "rgb_array"
    assert make_env("FrozenLake-v1", {"render_mode": "ansi"}, render=True).render_mode == "ansi"


def test_a_replay_has_the_rendering_and_the_text_observations(tmp_path):
    with rs.EpisodeRecorder(Counting(), tmp_path) as env:
        env.reset(seed=0)
        env.step(0)
        env.step(1)
    assert texts_of(rs.episodes(rs.load(tmp_path)[0])[0], env=Counting) == [
        [("observation/said", said), ("screen", screen)] for said, screen in (("go", ""), ("on", "#"), ("onon", "##"))
    ]


@pytest.mark.slow
def test_training_keeps_the_text_of_its_episodes_and_evaluations(tmp_path):
    rs.train(
        "FrozenLake-v1", "dqn", steps=40, eval_episodes=1, out=tmp_path / "run", env_kwargs={"render_mode": "ansi"}
    )
    by_tag = {each.tag: each for each in rs.episodes(rs.load(tmp_path)[0])}
    for tag in "train", "eval":
        frames = texts_of(by_tag[tag])
        assert len(frames) == by_tag[tag].length + 1
        assert frames[0][0][1].startswith("\n\x1b[41mS\x1b[0mFFF")

import json
import subprocess
import sys

import numpy as np
import pytest

from rollscope.core.base.errors import InputError
from rollscope.core.training.algorithms.registry import saved_config, settings_of
from rollscope.core.training.config.built_in import BUILT_IN
from rollscope.core.training.config.presets import make_config, presets


def test_settings_need_neither_torch_nor_gymnasium():
    code = (
        "import sys; from rollscope.core.training.config import presets;"
        "from rollscope.core.training.algorithms import registry; registry.settings_of('sac');"
        "presets.make_config('ppo', 'CartPole-v1'); assert not {'torch', 'gymnasium'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("lr", " 3E-4 ", 3e-4),
        ("steps", "1e6", 1_000_000),
        ("steps", "50_000", 50_000),
        ("seed", str(2**62 + 1), 2**62 + 1),
        ("hidden", "[64,64]", (64, 64)),
        ("hidden", "32, 16", (32, 16)),
        ("hidden", 128, (128,)),
        ("hidden", "[]", ()),
        ("use_lstm", "True", True),
        ("use_lstm", "off", False),
        ("activation", "ReLU", "relu"),
        ("eval_every", "auto", None),
        ("env_kwargs", '{"size": 7}', {"size": 7}),
        ("env_kwargs", {"size": np.int64(7), "g": np.float32(0.5)}, {"size": 7, "g": 0.5}),
    ],
)
def test_values_are_read_as_people_type_them(key, typed, value):
    assert getattr(make_config("ppo", settings={key: typed}), key) == value


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("gamma", "1.5", r"gamma must be a number \(at least 0 and at most 1\), not '1.5'"),
        ("lr", "fast", "lr must be a number"),
        ("lr", "nan", "lr must be a number"),
        ("lr", "0,001", "lr must be a number"),
        ("n_envs", 0, "n_envs must be a whole number"),
        ("n_envs", 2.5, "n_envs must be a whole number"),
        ("n_envs", True, "n_envs must be a whole number"),
        ("hidden", "[64,0]", "hidden must be a list of sizes"),
        ("hidden", None, "hidden must be a list of sizes"),
        ("device", "tpu", "one of cpu, cuda, mps, auto"),
        ("env_kwargs", {"make": print}, "env_kwargs must be a JSON object"),
        ("gama", 0.9, "did you mean gamma"),
        ("tau", 0.1, "tau is a setting of sac, not of ppo"),
        ("lr.start", 1, "no setting 'lr.start'"),
        ("model.custom_model", "os.path", "a setting of its own: custom_model"),
    ],
)
def test_a_bad_setting_is_refused_in_one_line(key, value, message):
    with pytest.raises(InputError, match=message) as refusal:
        make_config("ppo", settings={key: value})
    assert "\n" not in str(refusal.value)


def test_an_unknown_algorithm_is_refused():
    with pytest.raises(InputError, match="ppo, dqn, sac"):
        make_config("a2c")


@pytest.mark.parametrize("algo", BUILT_IN)
def test_a_config_survives_json_and_the_form(algo):
    config = make_config(algo, settings={"env_kwargs.size": "7", "env_kwargs.name": "big", "lr": 1 / 3})
    assert config.env_kwargs == {"size": 7, "name": "big"}
    assert saved_config(algo, json.loads(json.dumps({"env": "X-v0", **config.to_dict()}))) == config
    typed = {name: setting.format(getattr(config, name)) for name, setting in settings_of(algo).items()}
    assert make_config(algo, settings=typed) == config


def test_settings_win_over_the_preset_and_that_over_the_defaults():
    preset = presets()["CartPole-v1"]["ppo"]
    config = make_config("ppo", "CartPole-v1", {"lr": 0.5})
    assert (config.lr, config.n_steps) == (0.5, preset["n_steps"])
    assert make_config("ppo", "Other-v0").n_steps != preset["n_steps"]


def test_a_fork_may_change_only_what_the_weights_can_follow():
    parent = make_config("ppo")
    assert parent.forked({"lr": 0.1, "hidden": "64,64"}).lr == 0.1
    with pytest.raises(InputError, match=r"hidden=\[32\] does not fit .* hidden=\[64,64\]"):
        parent.forked({"hidden": [32]})


def test_schedules_hold_their_last_value_past_the_horizon():
    config = make_config("dqn", settings={"steps": 1000, "lr": 1, "lr_schedule": "linear", "exploration_fraction": 0.5})
    assert [config.lr_at(step) for step in (0, 500, 1000, 9000)] == pytest.approx([1, 0.55, 0.1, 0.1])
    assert [config.epsilon_at(step) for step in (0, 250, 500, 9000)] == pytest.approx([1, 0.525, 0.05, 0.05])

import random

import pytest

import rollscope as rs
from rollscope.core.training.config.built_in import BUILT_IN
from rollscope.core.training.registry import built_in_trainable
from support.trainables import Walker
from support.training_settings import QUICK


class Stateless(rs.Trainable):
    def step(self):
        return {"timesteps_this_iter": 1, "done": True, "odd": float("nan")}

    def save_checkpoint(self, checkpoint_dir):
        return checkpoint_dir


class ByDict(Walker):
    def save_checkpoint(self, checkpoint_dir):
        return {"position": self.position, "count": self.count, "random": self.random.getstate()}

    def load_checkpoint(self, state):
        self.position, self.count = state["position"], state["count"]
        self.random.setstate(state["random"])


class ForgetsItsGenerator(ByDict):
    def load_checkpoint(self, state):
        self.position, self.count = state["position"], state["count"]


class LeansOnTheGlobalGenerator(rs.Trainable):
    def step(self):
        return {"x": random.random()}


class ReusesItsResult(rs.Trainable):
    def setup(self, config):
        self.history = []

    def step(self):
        self.history.append(0)
        return {"history": self.history}


@pytest.mark.parametrize("trainable", [Stateless, Walker, ByDict])
def test_a_valid_trainable_passes(trainable):
    assert rs.validate_save_restore(trainable)


@pytest.mark.parametrize(
    ("trainable", "key"),
    [(ForgetsItsGenerator, "walk/position"), (LeansOnTheGlobalGenerator, "x"), (ReusesItsResult, "history")],
)
def test_forgotten_state_is_named(trainable, key):
    with pytest.raises(AssertionError, match=f"in iteration 4, '{key}' is"):
        rs.validate_save_restore(trainable)


def test_forgotten_weights_fail_although_the_results_agree():
    import torch

    class Silent(rs.Trainable):
        def setup(self, config):
            self.weights = torch.zeros(2)

        def step(self):
            self.weights += 1
            return {}

        def save_checkpoint(self, checkpoint_dir):
            return {"weights": self.weights}

    with pytest.raises(AssertionError, match="in the weights that follow"):
        rs.validate_save_restore(Silent)


@pytest.mark.parametrize("algo", BUILT_IN)
def test_the_built_in_algorithms_pass(algo):
    env, settings = QUICK[algo]
    assert rs.validate_save_restore(built_in_trainable(algo), {"env": env, **settings})


def test_the_folder_may_be_used_as_a_string_or_as_a_path():
    class WrittenForTune(rs.Trainable):
        count = 0

        def step(self):
            self.count += 1
            return {"count": self.count}

        def save_checkpoint(self, folder):
            with open(folder + "/count", "w") as file:  # noqa: PTH123
                file.write(str(self.count))
            return folder

        def load_checkpoint(self, folder):
            self.count = int((folder / "count").read_text())

    assert rs.validate_save_restore(WrittenForTune)

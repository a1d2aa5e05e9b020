import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, Text, Tuple
from torch import nn

from rollscope import InputError, ModelCatalog
from rollscope.core.models.catalog import get_critic, get_training_preprocessor
from rollscope.core.models.config import custom_code
from rollscope.core.models.distributions import ActionDistribution, MultiActionDistribution
from rollscope.core.models.preprocessors import Preprocessor
from support.spaces import arrays_of, batch_of, seeded

VECTOR = Box(-1, 1, (3,))


class ManyInitialisers(nn.Module):
    def __init__(self, obs_space, action_space, num_outputs, model_config):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 4), nn.LazyLinear(num_outputs))
        self.others = nn.ModuleList([nn.Embedding(3, 2), nn.GRU(2, 2), nn.MultiheadAttention(2, 1), nn.Conv1d(1, 1, 1)])
        self.drawn = nn.ParameterList([torch.randn(2), torch.rand_like(torch.ones(2)), torch.randperm(9).float()])
        for initialise in (nn.init.xavier_normal_, nn.init.kaiming_normal_, nn.init.trunc_normal_, nn.init.orthogonal_):
            self.drawn.append(initialise(torch.empty(2, 2)))
        self.built_in = ModelCatalog.get_model(obs_space, action_space, 1, {"fcnet_hiddens": [2]})
        self.constant = nn.Parameter(torch.full((1,), model_config["custom_model_config"].get("constant", 0.0)))

    def forward(self, obs):
        return self.layers(obs)


def test_a_custom_model_keeps_its_own_initialisation_but_draws_from_the_generator():
    ModelCatalog.register_custom_model("many", ManyInitialisers)
    config = {"custom_model": "many", "custom_model_config": {"constant": 7.0}}
    before = torch.get_rng_state()
    first, again, other = (ModelCatalog.get_model(VECTOR, Discrete(2), 2, config, seeded(seed)) for seed in (1, 1, 2))
    assert first(batch_of(VECTOR, 4)).shape == (4, 2)
    assert torch.equal(torch.get_rng_state(), before)
    torch.testing.assert_close(first.state_dict(), again.state_dict(), atol=0, rtol=0)
    assert not any(map(torch.equal, first.drawn, other.drawn))
    assert first.constant.item() == 7
    assert first.training


def test_a_custom_model_serves_under_an_lstm_and_in_a_critic():
    config = {"custom_model": ManyInitialisers, "fcnet_hiddens": [4], "lstm_cell_size": 4}
    obs = batch_of(VECTOR, 4)
    recurrent = ModelCatalog.get_model(VECTOR, VECTOR, 6, {**config, "use_lstm": True})
    critic = get_critic(VECTOR, VECTOR, config)
    assert type(recurrent.encoder) is type(critic.encoder) is ManyInitialisers
    assert recurrent(obs).shape == (4, 6)
    assert critic(obs, obs).shape == (4,)


def test_in_training_a_custom_model_gets_nested_floats():
    class Echo(nn.Identity):
        def __init__(self, obs_space, *_):
            super().__init__()
            self.space = obs_space

    space = Dict(door=Discrete(3), view=Tuple([Box(0, 255, (2, 2, 1), np.uint8)]))
    config = {"custom_model": Echo}
    preprocessor = get_training_preprocessor(space, config)
    model = ModelCatalog.get_model(preprocessor.observation_space, VECTOR, 1, config)
    obs = batch_of(space, 4)
    assert model.space == Dict(door=Box(0, 1, (3,)), view=Tuple([Box(0, 1, (2, 2, 1))]))
    torch.testing.assert_close(
        model(torch.from_numpy(preprocessor.transform_batch(obs))),
        {"door": torch.eye(3)[obs["door"]], "view": (obs["view"][0] / 255,)},
    )
    assert get_training_preprocessor(space["view"][0], config).observation_space.dtype == np.float32


def test_a_custom_model_with_the_wrong_number_of_outputs_is_named():
    model = ModelCatalog.get_model(VECTOR, VECTOR, 1, {"custom_model": nn.Identity})
    with pytest.raises(InputError, match=r"Identity gave shape \(4, 3\), not \(batch, 1\)"):
        model(batch_of(VECTOR, 4))


def test_a_dotted_path_is_imported(tmp_path, monkeypatch):
    (tmp_path / "dotted_models.py").write_text("import torch\nclass Mine(torch.nn.Identity): ...\n")
    monkeypatch.syspath_prepend(tmp_path)
    config = {"custom_model": "dotted_models.Mine"}
    assert type(ModelCatalog.get_model(VECTOR, VECTOR, 3, config)).__name__ == "Mine"
    assert custom_code({**config, "custom_preprocessor": "other", "use_lstm": True}) == ["dotted_models.Mine", "other"]


@pytest.mark.parametrize("base", [ActionDistribution, object])
def test_a_custom_size_may_be_a_shape_that_depends_on_the_config(base):
    class Mixture(base):
        @staticmethod
        def required_model_output_shape(action_space, model_config):
            return model_config["custom_model_config"]["components"], *action_space.shape

        def mode(self):
            return self.inputs.mean(1)

    ModelCatalog.register_custom_action_dist("mixture", Mixture)
    configs = [{"custom_action_dist": "mixture", "custom_model_config": {"components": count}} for count in (2, 5)]
    (two, shape), (five, other_shape) = (ModelCatalog.get_action_dist(VECTOR, config) for config in configs)
    assert (shape, other_shape) == ((2, 3), (5, 3))
    assert [cls.model_config["custom_model_config"]["components"] for cls in (two, five)] == [2, 5]
    outputs = ModelCatalog.get_model(VECTOR, VECTOR, shape, {"fcnet_hiddens": []})(batch_of(VECTOR, 4))
    dist = two(outputs)
    assert isinstance(dist, Mixture)
    assert dist.action_space is VECTOR
    assert dist.mode().shape == (4, 3)
    assert torch.equal(two(outputs.reshape(4, 2, 3)).mode(), dist.mode())


def test_a_custom_multi_action_keeps_its_children():
    class Calm(MultiActionDistribution):
        def entropy(self):
            return self.children[0].entropy()

    cls, size = ModelCatalog.get_action_dist(Tuple([Discrete(5), VECTOR]), {"custom_action_dist": Calm})
    assert size == 11
    assert cls(torch.zeros(1, 11)).entropy().item() == pytest.approx(np.log(5))


class Length(Preprocessor):
    def __init__(self, obs_space, model_config):
        super().__init__(obs_space, model_config)
        self.observation_space = Discrete(model_config["custom_model_config"]["count"])

    def transform(self, obs):
        return len(obs)


def test_a_custom_preprocessor_makes_any_space_trainable():
    ModelCatalog.register_custom_preprocessor("length", Length)
    config = {"custom_preprocessor": "length", "custom_model_config": {"count": 5}}
    words = arrays_of(Text(4), 6)
    lengths = list(map(len, words))
    assert ModelCatalog.get_preprocessor(Text(4), config).transform_batch(words).tolist() == lengths
    assert get_training_preprocessor(Text(4), config).transform_batch(words).tolist() == np.eye(5)[lengths].tolist()
    with pytest.raises(InputError, match=r"after Length\.transform, the observation 9 lies outside"):
        get_training_preprocessor(Text(9), config).transform("nine long")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ModelCatalog.get_model(VECTOR, VECTOR, 1, {"custom_model": "lost"}), "model 'lost'.*--plugin"),
        (lambda: ModelCatalog.get_model(VECTOR, VECTOR, 1, {"custom_model": "lost.Net"}), "import.*'lost.Net'"),
        (lambda: ModelCatalog.get_action_dist(VECTOR, {"custom_action_dist": "lost"}), "distribution 'lost'"),
        (lambda: ModelCatalog.get_preprocessor(VECTOR, {"custom_preprocessor": "lost"}), "preprocessor 'lost'"),
        (lambda: ModelCatalog.register_custom_model("made", nn.ReLU()), "must be a class, not ReLU"),
        (lambda: ModelCatalog.register_custom_model("plain", dict), "dict must derive from Module"),
        (lambda: ModelCatalog.register_custom_model(nn.ReLU, "swapped"), "must be text"),
        (lambda: ModelCatalog.register_custom_action_dist("plain", dict), "lacks required_model_output_shape"),
    ],
)
def test_a_wrong_name_or_class_is_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()

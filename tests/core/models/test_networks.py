import threading

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Text, Tuple
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from rollscope import InputError, ModelCatalog
from rollscope.core.models.catalog import get_critic, get_training_preprocessor
from rollscope.core.models.summary import Layer, summarize
from support.spaces import batch_of, seeded

ACTIONS = Discrete(2)
VECTOR = Box(-1, 1, (3,))
SMALL = {"fcnet_hiddens": [8], "lstm_cell_size": 6}
SMALL_FILTERS = {**SMALL, "conv_filters": [[4, 3, 2]]}


def image(*shape):
    return Box(0, 255, shape, np.uint8)


NESTED = Dict(view=image(8, 8, 3), rest=Tuple([VECTOR, Dict(door=Discrete(3, start=-1), keys=MultiBinary(2))]))


def build(space, num_outputs=5, seed=0, **config):
    return ModelCatalog.get_model(space, ACTIONS, num_outputs, {**SMALL, **config}, seeded(seed))


def weights(model):
    return nn.utils.parameters_to_vector(model.parameters())


@pytest.mark.parametrize(
    ("space", "name"),
    [
        (VECTOR, "FullyConnectedNetwork"),
        (Box(-1, 1, (3,), np.float64), "FullyConnectedNetwork"),
        *[(image(side, side, 3), "VisionNetwork") for side in (10, 42, 64, 96)],
        (image(3, 84, 84), "VisionNetwork"),
        (Box(-1, 1, (3, 4)), "ComplexInputNetwork"),
        (Box(-1, 1, ()), "ComplexInputNetwork"),
        (Discrete(4, start=7), "ComplexInputNetwork"),
        (MultiDiscrete([[2, 3], [4, 5]]), "ComplexInputNetwork"),
        (NESTED, "ComplexInputNetwork"),
    ],
    ids=str,
)
def test_the_space_chooses_the_network(space, name):
    model = build(space)
    outputs = model(batch_of(space, 4))
    outputs.sum().backward()
    assert type(model).__name__ == name
    assert outputs.shape == (4, 5)
    assert all(parameter.grad.any() for parameter in model.parameters())


@settings(max_examples=15)
@given(st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_images_of_any_size_with_every_pixel_in_view(height, width, channels_first):
    space = Box(0, 1, (1, height, width) if channels_first else (height, width, 1))
    model = build(space, channels_first=channels_first, conv_activation="linear")
    obs = batch_of(space, 1).requires_grad_()
    model(obs).sum().backward()
    assert obs.grad.all()


@pytest.mark.parametrize("shape", [(12, 20, 3), (7, 7, 20), (9, 9, 1)])
def test_channels_first_and_last_are_the_same_network(shape):
    obs = batch_of(image(*shape), 2)
    last, first = build(image(*shape)), build(image(shape[2], *shape[:2]))
    torch.testing.assert_close(last(obs), first(obs.permute(0, 3, 1, 2)))


def test_bytes_are_scaled_like_their_preprocessed_form():
    obs = batch_of(image(8, 8, 3), 2)
    torch.testing.assert_close(build(image(8, 8, 3))(obs), build(Box(0, 1, (8, 8, 3)))(obs / 255))


def test_a_kernel_larger_than_the_image_is_padded():
    space = image(5, 6, 1)
    assert build(space, conv_filters=[[4, [3, 2], 2], [4, 8, 1]])(batch_of(space, 2)).shape == (2, 5)


@pytest.mark.parametrize(
    ("space", "name"),
    [(NESTED, "ComplexInputNetwork"), (NESTED["rest"], "FullyConnectedNetwork"), (image(8, 8, 3), "VisionNetwork")],
    ids=["with an image", "without", "an image"],
)
def test_preprocessing_changes_nothing_that_the_network_computes(space, name):
    preprocessor = get_training_preprocessor(space)
    model = build(preprocessor.observation_space)
    obs = batch_of(space, 3)
    assert type(model).__name__ == name
    torch.testing.assert_close(model(torch.from_numpy(preprocessor.transform_batch(obs))), build(space)(obs))


@pytest.mark.parametrize("use_lstm", [False, True])
def test_weights_come_from_the_given_generator_alone(use_lstm):
    before = torch.get_rng_state()
    first, again, other = (weights(build(NESTED, seed=seed, use_lstm=use_lstm, **SMALL_FILTERS)) for seed in (1, 1, 2))
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_another_thread_cannot_draw_from_the_generator():
    class Interrupted(nn.Linear):
        def __init__(self, obs_space, action_space, num_outputs, model_config):
            if model_config["custom_model_config"]["interrupt"]:
                thread = threading.Thread(target=nn.Linear, args=(3, 3))
                thread.start()
                thread.join()
            super().__init__(3, num_outputs)

    built = [build(VECTOR, custom_model=Interrupted, custom_model_config={"interrupt": flag}) for flag in (True, False)]
    assert torch.equal(*map(weights, built))


def test_output_gain_scales_the_head_only():
    obs = batch_of(VECTOR, 4)
    torch.testing.assert_close(build(VECTOR, output_gain=0.01)(obs) * 100, build(VECTOR)(obs))


def test_a_free_log_std_is_learned_but_ignores_the_observation():
    config = {**SMALL, "free_log_std": True}
    policy, value = (ModelCatalog.get_model(VECTOR, Box(-1, 1, (2,)), size, config) for size in (4, 1))
    obs = batch_of(VECTOR, 3)
    policy(obs).sum().backward()
    assert policy(obs)[:, 2:].tolist() == [[0, 0]] * 3
    assert policy.head.log_std.grad.tolist() == [3, 3]
    assert value(obs).unique().numel() == 3


@pytest.mark.parametrize("space", [VECTOR, NESTED], ids=["vector", "nested"])
def test_the_critic_weighs_an_action_against_the_observation(space):
    preprocessor = get_training_preprocessor(space)
    critic = get_critic(preprocessor.observation_space, Box(-1, 1, (2, 2)), SMALL_FILTERS, seeded())
    action = torch.zeros(2, 2, 2, requires_grad=True)
    values = critic(torch.from_numpy(preprocessor.transform_batch(batch_of(space, 2))), action)
    values.sum().backward()
    assert values.shape == (2,)
    assert not torch.allclose(*action.grad)


def test_unrolling_equals_stepping_and_a_start_forgets():
    model = build(VECTOR, use_lstm=True)
    obs = batch_of(VECTOR, 12).reshape(6, 2, 3)
    starts = torch.tensor([[0, 1], [0, 0], [1, 0], [0, 0], [0, 0], [0, 1]])
    state = first_state = model.initial_state(2) + 0.5
    stepped = []
    for obs_now, starts_now in zip(obs, starts, strict=True):
        outputs, state = model.step(obs_now, state, starts_now)
        stepped.append(outputs)
    unrolled, last_state = model.unroll(obs, first_state, starts)
    torch.testing.assert_close((unrolled, last_state), (torch.stack(stepped), state))
    without_memory = model(obs.flatten(0, 1)).reshape(unrolled.shape)
    assert torch.equal(torch.isclose(unrolled, without_memory, atol=1e-6).all(-1), starts.bool())


def test_gradients_reach_back_to_the_start_of_the_episode_and_no_further():
    model = build(Dict(place=Tuple([VECTOR])), use_lstm=True)
    obs = batch_of(VECTOR, 10).reshape(5, 2, 3).requires_grad_()
    starts = torch.tensor([[0, 0], [1, 0], [0, 0], [0, 1], [0, 0]])
    outputs, _ = model.unroll({"place": (obs,)}, model.initial_state(2), starts)
    outputs[-1, 0].sum().backward()
    assert obs.grad[:, 0].any(-1).tolist() == [False, True, True, True, True]


def test_the_summary_accounts_for_every_parameter():
    default = summarize(ModelCatalog.get_model(VECTOR, ACTIONS, 2))
    assert default.layers[1:3] == (Layer("hidden.0", "Linear 3 → 256", 1024), Layer("hidden.1", "Tanh", 0))
    assert str(default).startswith("FullyConnectedNetwork, 67,330 parameters\n")
    config = {**SMALL_FILTERS, "use_lstm": True, "free_log_std": True}
    model = ModelCatalog.get_model(NESTED, VECTOR, 6, config)
    summary = summarize(model)
    assert summary.parameters == sum(layer.parameters for layer in summary.layers) == len(weights(model))
    assert "Conv2d 3 → 4, kernel 3×3, stride 2×2" in str(summary)
    assert "LSTM 8 → 6" in str(summary)


@pytest.mark.parametrize(
    ("space", "named"),
    [(Text(5), "Text"), (Dict(a=VECTOR, b=Sequence(VECTOR)), "Sequence"), (Tuple([]), r"Tuple\(\).*empty")],
)
def test_an_unsupported_space_is_named(space, named):
    for attempt in (build, ModelCatalog.get_preprocessor, ModelCatalog.get_action_dist):
        with pytest.raises(InputError, match=named):
            attempt(space)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"fcnet_hidden": [8]}, "'fcnet_hidden': did you mean 'fcnet_hiddens'"),
        ({"colour": 1}, "'colour': the keys are fcnet_hiddens"),
        ({"fcnet_hiddens": 64}, "fcnet_hiddens must be a list"),
        ({"fcnet_hiddens": [64, 0]}, r"not \[64, 0\]"),
        ({"fcnet_activation": "soft"}, "one of tanh.*not 'soft'"),
        ({"conv_filters": [[16, 3]]}, "conv_filters must be"),
        ({"use_lstm": "no"}, "use_lstm must be true or false"),
        ({"num_outputs": 0}, "num_outputs must be"),
    ],
)
def test_a_bad_setting_is_named(config, message):
    with pytest.raises(InputError, match=message):
        build(VECTOR, **config)

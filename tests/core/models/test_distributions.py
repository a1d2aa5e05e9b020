import math

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.vector.utils import batch_space, iterate
from torch import distributions as reference
from torch.testing import assert_close

from rollscope import InputError, ModelCatalog
from rollscope.core.models.actions import ActionAdapter
from rollscope.core.models.spaces import Simplex, leaf_values
from support.spaces import seeded

VECTOR = Box(np.float32([-1, 0, 2]), np.float32([1, 0.1, 8]))
UNEVEN_INTEGERS = Box(np.array([-1, 0]), np.array([1, 3]), dtype=np.int32)
NESTED = Dict(move=VECTOR, rest=Tuple([Discrete(3, start=5), Dict(keys=MultiBinary(2), gear=UNEVEN_INTEGERS)]))

CASES = [
    (Discrete(5, start=-2), "gaussian", "Categorical", 5),
    (MultiDiscrete([[2, 3], [4, 1]], start=[[0, 1], [-2, 7]]), "gaussian", "MultiCategorical", 10),
    (UNEVEN_INTEGERS, "gaussian", "MultiCategorical", 10),
    (Box(0, 3, (2, 2), np.uint8), "gaussian", "MultiCategorical", 16),
    (Box(0, 3, (), np.int64), "gaussian", "MultiCategorical", 4),
    (MultiBinary([2, 3]), "gaussian", "Bernoulli", 6),
    (VECTOR, "gaussian", "DiagGaussian", 6),
    (Box(-1, 1, (2, 3), np.float64), "gaussian", "DiagGaussian", 12),
    (Box(-1, 1, ()), "gaussian", "DiagGaussian", 2),
    (VECTOR, "squashed_gaussian", "SquashedGaussian", 6),
    (VECTOR, "deterministic", "Deterministic", 3),
    (Box(0, 1, (3,)), "dirichlet", "Dirichlet", 3),
    (Simplex(4), "gaussian", "Dirichlet", 4),
    (Tuple([Discrete(5), VECTOR]), "gaussian", "MultiActionDistribution", 11),
    (NESTED, "squashed_gaussian", "MultiActionDistribution", 21),
]
every_space = pytest.mark.parametrize(("space", "kind"), [case[:2] for case in CASES], ids=[case[2] for case in CASES])


def make(space, kind="gaussian", rows=6, scale=1.0, dtype=torch.float32):
    cls, size = ModelCatalog.get_action_dist(space, {"action_dist": kind})
    return cls((scale * torch.randn(rows, size, generator=seeded(), dtype=dtype)).requires_grad_())


def assert_agrees(dist, actions, log_prob, entropy):
    assert_close(dist.log_prob(actions), log_prob)
    assert_close(dist.entropy(), entropy)
    for ours, theirs in ((dist.log_prob(actions), log_prob), (dist.entropy(), entropy)):
        assert_close(*(torch.autograd.grad(value.sum(), dist.inputs, retain_graph=True) for value in (ours, theirs)))


@pytest.mark.parametrize(("space", "kind", "name", "size"), CASES, ids=[case[2] for case in CASES])
def test_the_space_chooses_the_distribution(space, kind, name, size):
    cls, found = ModelCatalog.get_action_dist(space, {"action_dist": kind})
    assert (cls.__name__, found, type(found)) == (name, size, int)


@every_space
@pytest.mark.parametrize("scale", [1.0, 8.0])
@pytest.mark.filterwarnings("ignore:.*Casting input x")  # gymnasium's own iterate gives scalars for a Box of no axes
def test_the_environment_accepts_every_action(space, kind, scale):
    dist, adapter = make(space, kind, rows=30, scale=scale), ActionAdapter(space)
    for actions in (dist.sample(seeded()), dist.mode()):
        assert all(action in space for action in iterate(batch_space(space, 30), adapter.to_env(actions)))
        assert dist.log_prob(actions).shape == dist.entropy().shape == (30,)
        (gradient,) = torch.autograd.grad(
            (dist.log_prob(actions) + dist.entropy() + dist.inputs[:, 0]).sum(), dist.inputs, retain_graph=True
        )
        assert dist.log_prob(actions).isfinite().all()
        assert gradient.isfinite().all()
    assert adapter.to_single_env(make(space, kind, rows=1).sample(seeded())) in space


@every_space
def test_actions_survive_a_buffer(space, kind):
    dist, adapter = make(space, kind), ActionAdapter(space)
    actions, log_prob = dist.sample_with_log_prob(seeded())
    buffer = torch.empty(6, *adapter.shape, dtype=adapter.dtype).copy_(adapter.pack(actions))
    assert_close(dist.log_prob(adapter.unpack(buffer)), dist.log_prob(actions))
    assert_close(dist.log_prob(buffer), dist.log_prob(actions))
    assert log_prob.shape == (6,)


@every_space
def test_samples_come_from_the_given_generator_alone(space, kind):
    dist, before = make(space, kind, rows=20), torch.get_rng_state()
    first, again, other = (ActionAdapter(space).pack(dist.sample(seeded(seed))) for seed in (1, 1, 2))
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(first, again)
    assert torch.equal(first, other) == (kind == "deterministic")


def test_results_stay_on_the_device_of_the_inputs():
    cls, size = ModelCatalog.get_action_dist(NESTED, {"action_dist": "squashed_gaussian"})
    dist = cls(torch.empty(2, size, device="meta"))
    assert all(part.is_meta for part in leaf_values(NESTED, dist.sample(seeded())))


def test_categorical():
    dist = make(Discrete(5, start=-2))
    actions, peer = dist.sample(seeded()), reference.Categorical(logits=dist.inputs)
    assert_agrees(dist, actions, peer.log_prob(actions + 2), peer.entropy())
    assert_close(dist.mode(), peer.mode - 2)


def test_categorical_samples_follow_the_probabilities_and_a_mask():
    probabilities = torch.tensor([0.0, 0.6, 0.3, 0.0, 0.1])
    dist = ModelCatalog.get_action_dist(Discrete(5))[0](probabilities.log().expand(20_000, 5))
    shares = dist.sample(seeded()).bincount() / 20_000
    assert_close(shares, probabilities, atol=0.01, rtol=0)
    assert shares[0] == shares[3] == 0
    assert_close(dist.entropy()[0], reference.Categorical(probabilities).entropy())


@pytest.mark.parametrize(
    ("space", "columns", "starts"),
    [
        (MultiDiscrete([2, 4], start=[3, -1]), [slice(0, 2), slice(2, 6)], [3, -1]),
        (UNEVEN_INTEGERS, [slice(0, 3), slice(6, 10)], [-1, 0]),
    ],
)
def test_multi_categorical(space, columns, starts):
    dist = make(space)
    actions = dist.sample(seeded())
    peers = [reference.Categorical(logits=dist.inputs[:, part]) for part in columns]
    log_prob = sum(peer.log_prob(actions[:, index] - starts[index]) for index, peer in enumerate(peers))
    assert_agrees(dist, actions, log_prob, sum(peer.entropy() for peer in peers))
    assert_close(dist.mode(), torch.stack([peer.mode for peer in peers], 1) + torch.tensor(starts))


def test_bernoulli():
    dist = make(MultiBinary(3), rows=5000)
    actions, peer = dist.sample(seeded()), reference.Independent(reference.Bernoulli(logits=dist.inputs), 1)
    assert_agrees(dist, actions, peer.log_prob(actions.float()), peer.entropy())
    assert_close(dist.mode().float(), peer.mode)


def normal_of(dist):
    mean, log_std = dist.inputs.chunk(2, dim=1)
    return reference.Independent(reference.Normal(mean, log_std.exp()), 1)


def test_gaussian():
    dist = make(VECTOR)
    actions, peer = dist.sample(seeded()), normal_of(dist)
    assert_agrees(dist, actions, peer.log_prob(actions), peer.entropy())
    assert_close(dist.mode(), peer.mode)


def test_squashed_gaussian():
    dist = make(VECTOR, "squashed_gaussian", scale=0.5, dtype=torch.float64)
    low, high = torch.tensor(VECTOR.low).double(), torch.tensor(VECTOR.high).double()
    squash = [reference.TanhTransform(), reference.AffineTransform((high + low) / 2, (high - low) / 2)]
    peer = reference.TransformedDistribution(normal_of(dist), squash)
    actions, log_prob = dist.sample_with_log_prob(seeded())
    assert_close(dist.log_prob(actions), peer.log_prob(actions))
    assert_close(log_prob, peer.log_prob(actions))
    assert_close(dist.mode(), squash[1](normal_of(dist).mode.tanh()))
    assert torch.autograd.grad(actions.sum(), dist.inputs)[0].all()


def test_a_squashed_gaussian_stays_exact_where_tanh_saturates():
    cls, _ = ModelCatalog.get_action_dist(Box(-1, 1, (1,)), {"action_dist": "squashed_gaussian"})
    action, log_prob = cls(torch.tensor([[30.0, 0.0]])).sample_with_log_prob(seeded())
    raw = 30 + torch.randn(1, generator=seeded())
    assert action.item() == 1
    assert_close(log_prob, reference.Normal(30, 1).log_prob(raw) + 2 * raw - math.log(4))


def test_dirichlet():
    dist = make(Simplex(4), dtype=torch.float64)
    actions, peer = dist.sample(seeded()), reference.Dirichlet(dist.inputs.exp())
    assert_agrees(dist, actions, peer.log_prob(actions), peer.entropy())
    peaked = type(dist)(dist.inputs.abs())
    assert_close(peaked.mode(), reference.Dirichlet(peaked.inputs.exp()).mode)


def test_deterministic():
    dist = make(VECTOR, "deterministic")
    assert torch.equal(dist.sample(), dist.inputs)
    assert dist.log_prob(dist.inputs).tolist() == dist.entropy().tolist() == [0] * 6


def test_multi_action():
    dist = make(Dict([("b", Tuple([Discrete(5)])), ("a", VECTOR)]))
    actions = dist.sample(seeded())
    choice = reference.Categorical(logits=dist.inputs[:, :5])
    normal = reference.Independent(reference.Normal(dist.inputs[:, 5:8], dist.inputs[:, 8:].exp()), 1)
    log_prob = choice.log_prob(actions["b"][0]) + normal.log_prob(actions["a"])
    assert_agrees(dist, actions, log_prob, choice.entropy() + normal.entropy())


@every_space
def test_entropy_is_the_average_surprise_of_the_samples(space, kind):
    """This ties `sample` to `log_prob`, and checks the squashed Gaussian's entropy, which torch cannot give."""
    one = make(space, kind, rows=1, scale=0.7)
    surprise = -type(one)(one.inputs.detach().expand(20_000, -1)).sample_with_log_prob(seeded())[1]
    assert abs(surprise.mean() - one.entropy()) <= 4 * surprise.std() / math.sqrt(20_000)


@pytest.mark.parametrize(
    ("space", "kind", "message"),
    [
        (Box(-np.inf, np.inf, (2,)), "squashed_gaussian", r"Box\(-inf, inf.*finite bounds"),
        (Box(-np.inf, np.inf, (2,), np.int64), "gaussian", "int64.*too many values"),
        (Box(2, 3, (2,)), "dirichlet", "room for 0 to 1"),
    ],
)
def test_a_box_that_does_not_suit_is_named(space, kind, message):
    with pytest.raises(InputError, match=message):
        make(space, kind)

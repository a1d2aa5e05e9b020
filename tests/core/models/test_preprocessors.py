import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatten
from gymnasium.vector.utils import batch_space, iterate
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.torch import load, save

from rollscope import InputError, ModelCatalog
from rollscope.core.models.catalog import get_training_preprocessor
from rollscope.core.models.normalizers import ObservationNormalizer, RewardNormalizer
from support.spaces import arrays_of


@pytest.mark.parametrize(
    ("space", "shape"),
    [
        (Discrete(4, start=-1), (4,)),
        (MultiDiscrete([[2, 3], [4, 1]], start=[[1, 0], [-2, 5]]), (10,)),
        (MultiBinary(3), (3,)),
        (Box(0, 255, (128,), np.uint8), (128,)),
        (Box(-np.inf, np.inf, (2, 3), np.float64), (2, 3)),
        (Box(0, 1, ()), ()),
        (Tuple([Box(0, 1, (3,)), Box(0, 1, (4,)), Discrete(3)]), (10,)),
        (Dict({"z": Tuple([Discrete(2), Box(0, 1, (2, 2))]), "a": Dict(b=MultiBinary(2), a=Box(0, 1, ()))}), (9,)),
    ],
    ids=str,
)
def test_results_are_gymnasiums_flattening_singly_and_in_batches(space, shape):
    preprocessor = ModelCatalog.get_preprocessor(space)
    batch = arrays_of(space, 5)
    assert preprocessor.observation_space.shape == shape
    for obs, row in zip(iterate(batch_space(space, 5), batch), preprocessor.transform_batch(batch), strict=True):
        single = preprocessor.transform(obs)
        assert single in preprocessor.observation_space
        assert_array_equal(single, row)
        assert_allclose(single.ravel(), flatten(space, obs), rtol=1e-6)


def test_a_dict_is_read_in_the_order_of_its_space():
    preprocessor = ModelCatalog.get_preprocessor(Dict({"b": Discrete(2), "a": Box(0, 9, (1,))}))
    assert preprocessor.transform({"b": 1, "a": [7]}).tolist() == [7, 0, 1]


def test_a_result_never_shares_memory_with_the_environment():
    for space in (Box(0, 1, (3,)), Box(0, 255, (4, 4, 3), np.uint8)):
        batch = arrays_of(space, 2)
        assert not np.shares_memory(get_training_preprocessor(space).transform_batch(batch), batch)


@pytest.mark.parametrize("brightest", [1, 10, 255])
def test_images_are_scaled_to_one(brightest):
    space = Box(0, brightest, (4, 4, 3), np.uint8)
    preprocessor = ModelCatalog.get_preprocessor(space)
    assert preprocessor.observation_space == Box(0, 1, (4, 4, 3))
    assert_array_equal(preprocessor.transform(space.high), 1)


@pytest.mark.parametrize(
    ("shape", "dim", "resized"), [((210, 160, 3), None, (84, 84, 3)), ((3, 20, 30), 10, (3, 10, 10))]
)
def test_resizing_keeps_the_whole_picture(shape, dim, resized):
    space = Box(0, 255, shape, np.uint8)
    obs = np.zeros(shape, np.uint8)
    obs[-1, -1, -1] = 255
    scaled, in_bytes = (get(space, {"dim": dim}) for get in (ModelCatalog.get_preprocessor, get_training_preprocessor))
    assert scaled.observation_space == Box(0, 1, resized)
    assert in_bytes.observation_space == Box(0, 255, resized, np.uint8)
    assert np.flatnonzero(scaled.transform(obs)).tolist() == [np.prod(resized) - 1]
    assert in_bytes.transform(obs) in in_bytes.observation_space
    assert_allclose(in_bytes.transform(obs), scaled.transform(obs) * 255, atol=0.501)


@pytest.mark.parametrize(
    ("space", "obs", "message"),
    [
        (Discrete(3), -1, r"-1 lies outside the space Discrete\(3\)"),
        (MultiDiscrete([2, 3]), [2, 0], "2 lies outside"),
        (Box(0, 1, (3,)), [1, 1], r"shape \(2,\) does not fit the space Box"),
    ],
)
def test_an_observation_that_does_not_fit_is_refused(space, obs, message):
    with pytest.raises(InputError, match=message):
        ModelCatalog.get_preprocessor(space).transform(obs)


def test_observations_are_normalised_by_all_that_were_seen():
    seen = np.random.default_rng(0).normal([5, -3], [10, 0.5], (1000, 2)).astype(np.float32)
    normalizer = ObservationNormalizer((2,), clip=5)
    for batch in np.split(seen, [1, 2, 30, 700]):
        normalizer.update(batch)
    assert_allclose(normalizer(seen), (seen - seen.mean(0)) / seen.std(0), atol=1e-4)
    assert normalizer(np.array([1e6, -1e6])).tolist() == [5, -5]
    assert normalizer(seen).dtype == np.float32


def test_rewards_are_scaled_by_the_spread_of_returns_within_episodes():
    normalizer = RewardNormalizer(n_envs=1, gamma=0.5)
    for done in (False, False, True, False):
        normalizer.update(np.array([4.0]), np.array([done]))
    assert_allclose(normalizer(np.array([4.0])), 4 / np.std([4, 6, 7, 4]), rtol=1e-3)


@pytest.mark.parametrize(
    ("make", "extra"),
    [(lambda: ObservationNormalizer((3,)), ()), (lambda: RewardNormalizer(3, 0.9), (np.zeros(3, bool),))],
)
def test_a_restored_normaliser_goes_on_exactly(make, extra):
    first, second = np.random.default_rng(0).normal(size=(2, 3) if extra else (2, 4, 3))
    original, restored = make(), make()
    original.update(first, *extra)
    restored.load_state_dict(load(save(original.state_dict())))
    for normalizer in (original, restored):
        normalizer.update(second, *extra)
    assert save(restored.state_dict()) == save(original.state_dict())
    assert_array_equal(restored(second), original(second))


def test_normalisers_restored_into_another_shape():
    original, wider = RewardNormalizer(2, 0.9), RewardNormalizer(3, 0.9)
    original.update(np.array([1.0, 9.0]), np.zeros(2))
    wider.load_state_dict(original.state_dict())
    assert wider(np.ones(1)) == original(np.ones(1))
    assert wider.returns.tolist() == [0, 0, 0]
    with pytest.raises(InputError, match=r"shape \(2,\), not \(3,\)"):
        ObservationNormalizer((3,)).load_state_dict(ObservationNormalizer((2,)).state_dict())

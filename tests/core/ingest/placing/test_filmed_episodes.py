import numpy as np
import pytest

from rollscope.core.ingest.placing.filmed_episodes import find_filmed
from support.filmed_runs import own, play

NUMBERS = (0, 1, 8, 27, 64, 125, 216)


def found_in(episodes, environments, frames, lengths=True):
    steps, _, logged = np.array(episodes, np.float64).T
    return find_filmed(steps, logged if lengths else None, environments, frames).by_number


def frames_of(episodes, numbers=NUMBERS):
    """MoviePy drops the last frame of some."""
    return {number: own(episodes)[number].length + number % 2 for number in numbers}


@pytest.mark.parametrize("pause", [0, 1])
@pytest.mark.parametrize("environments", [1, 2, 4, 16])
def test_the_true_episode_is_always_among_those_found_and_what_is_called_exact_is(environments, pause):
    for seed in range(2):
        episodes = play(environments, 7000, seed, pause)
        for told in environments, None:
            found = found_in(episodes, told, frames_of(episodes))
            for number in NUMBERS:
                assert own(episodes)[number].step in found[number].steps
                assert found[number].exact == (len(found[number].steps) == 1)


def test_a_script_that_counts_from_zero_and_logs_one_episode_a_step():
    episodes = play(4, 7000)
    firsts = {episode.step: episode._replace(step=episode.step // 4 - 1) for episode in reversed(episodes)}
    found = found_in(sorted(firsts.values()), 4, frames_of(episodes))
    assert all(own(episodes)[number].step // 4 - 1 in found[number].steps for number in NUMBERS)


def test_lengths_in_atari_frames_are_matched_by_value():
    random = np.random.default_rng(0)
    episodes = play(8, 30_000, longest=900)
    episodes = [episode._replace(length=4 * episode.length + int(random.integers(30, 60))) for episode in episodes]
    found = found_in(episodes, 8, frames_of(episodes, NUMBERS[:4]))
    assert [found[number].steps[0] for number in NUMBERS[:4]] == [own(episodes)[n].step for n in NUMBERS[:4]]


def test_an_episode_that_the_end_of_training_cut_short_ends_there():
    episodes = play(1, 500)
    frames = frames_of(episodes, (0, 8)) | {len(episodes): 6}
    assert found_in(episodes, 1, frames)[len(episodes)].steps == (episodes[-1].step + 5,)


def test_videos_that_were_cut_at_a_limit_go_by_their_numbers():
    episodes = play(1, 2000)
    found = found_in(episodes, 1, dict.fromkeys((0, 8, 27), 5))
    assert [found[number].steps for number in (0, 8, 27)] == [(episodes[number].step,) for number in (0, 8, 27)]


@pytest.mark.parametrize("environments", [1, 4])
def test_videos_of_other_episodes_find_none(environments):
    assert found_in(play(environments, 2000), environments, {0: 100, 1: 90, 8: 120}) == {}


def test_without_lengths_only_one_environment_is_exact():
    for environments in 1, 4:
        episodes = play(environments, 7000)
        (step,), exact = found_in(episodes, environments, {216: 9}, lengths=False)[216]
        assert exact == (environments == 1)
        assert step == pytest.approx(own(episodes)[216].step, rel=0 if exact else 0.1)

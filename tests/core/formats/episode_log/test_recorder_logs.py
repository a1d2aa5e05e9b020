import gymnasium as gym

import rollscope as rs
from support.live import Live
from support.recorded import listed, play


def recorded(folder, episodes=6):
    with rs.EpisodeRecorder(gym.make("CartPole-v1"), folder) as env:
        played = play(env, episodes)
    return played, max(folder.iterdir())


def test_a_growing_log_reads_as_a_finished_one(tmp_path):
    played, file = recorded(tmp_path)
    whole, live = file.read_bytes(), Live(tmp_path)
    file.write_bytes(b"")
    for start in range(0, len(whole), 97):
        with file.open("ab") as log:
            log.write(whole[start : start + 97])
        for run in live.runs():
            assert listed(run) == played[: len(listed(run))]
    assert listed(*live.runs()) == played


def test_damage_costs_the_episode_that_it_hits(tmp_path):
    played, file = recorded(tmp_path)
    data = bytearray(file.read_bytes())
    data[rs.load(tmp_path)[0].kept_episodes[0].offsets[2] + 20] ^= 1
    file.write_bytes(data)
    (run,) = rs.load(tmp_path)
    assert listed(run) == played[:2] + played[3:]
    assert ["1 damaged record" in problem.message for problem in run.problems] == [True]


def test_a_newer_or_foreign_log_is_named_and_spares_the_others(tmp_path):
    played, _ = recorded(tmp_path)
    (tmp_path / "newer.episodes").write_text("rollscope-episodes 99\n")
    (tmp_path / "other.episodes").write_text("season 1\n")
    (run,) = rs.load(tmp_path)
    assert listed(run) == played
    assert [problem.file.stem for problem in run.problems] == ["newer", "other"]

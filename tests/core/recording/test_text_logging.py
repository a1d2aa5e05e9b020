import numpy as np
import pytest

import rollscope as rs
from support.texts import attempt, said

OPTIONS = {"wandb": {"offline": True}}
SLOW = [pytest.param(kind, marks=pytest.mark.slow) for kind in ("wandb", "mlflow")]


@pytest.mark.parametrize("kind", ["rollscope", "csv", "tensorboard", *SLOW])
def test_every_logger_writes_episodes_that_join_its_run(tmp_path, kind):
    with rs.get_logger(kind, tmp_path, "run", **OPTIONS.get(kind, {})) as logger:
        logger.log_scalar("reward", 1, 7)
        logger.log_text_episodes("rollouts", [attempt("q", "é()", np.float32(0.5))], 7)
        logger.log_text_episodes("rollouts", [{"prompt": "q", "completion": "a", "reward": float("nan")}], 7)
        logger.log_text_episodes("eval/answers", [{"prompt": "q", "completion": "b", "reward": 2}], 9)
    (run,) = rs.load(tmp_path)
    listed = rs.episodes(run)
    told = [(each.tag, each.step, each.episode_return) for each in listed]
    assert told == [("train", 7, 0.5), ("train", 7, None), ("eval", 9, 2)]
    assert said(listed[0])[:2] == [("user", "q"), ("tool call", "run(é())")]
    assert listed.table()["counters/tests"][0] == 0.5


def test_what_is_no_episode_is_refused_before_anything_is_written(tmp_path):
    with rs.get_logger("csv", tmp_path, "run") as logger, pytest.raises(rs.InputError, match="episode 1 of 'a'"):
        logger.log_text_episodes("a", [{"prompt": "q", "completion": "a"}, {"reward": 1}])
    assert not (tmp_path / "run/text_episodes").exists()

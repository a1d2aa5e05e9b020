import struct
from pathlib import Path

import pytest

from rollscope.core.runs import StepUnit
from rollscope.core.runs.tags import return_tag
from support.live import Live
from support.points import append, only_run, points, write_files

LOGS = Path(__file__).parents[3] / "fixtures/scope/logs"
SCORES = "scope/episode-score.float"
POINTS = [(1000 * number, number / 3) for number in range(1, 9)]


def rows(pairs):
    return b"".join(struct.pack(">qd", *pair) for pair in pairs)


def test_a_dreamer_run_opens_whole():
    run = only_run(LOGS)
    assert points(run)[return_tag(run)] == [(1000, 1.5), (2000, 3), (3000, 4.5)]
    assert points(run)["train/loss/dyn"][-1] == (3000, 1 / 3)
    (video,), (image,), (text,) = run.videos, run.images["report/view"], run.texts["timer"]
    assert (video.tag, video.frames, text.text) == ("epstats/policy_image", 5, "all in good time")
    assert {(item.step, item.step_unit) for item in (video, image, text)} == {(2000, StepUnit.ENV_STEP)}
    assert [(it.step, it.step_unit, it.parameters) for it in run.checkpoints] == [(3000, StepUnit.ENV_STEP, 6)]
    assert run.hparams == {"task": "crafter_reward", "run.train_ratio": 32}
    assert not run.problems


def test_another_writers_steps_get_no_unit(tmp_path):
    write_files(tmp_path, {"scope/loss.float": rows(POINTS)})
    assert only_run(tmp_path).series["loss"].step_unit is None


def test_the_same_points_in_json_lines_are_shown_once(tmp_path):
    write_files(tmp_path, {SCORES: rows([(10, 1.0)]), "metrics.jsonl": '{"step": 10, "episode/score": 1.0}\n'})
    assert points(only_run(tmp_path)) == {"episode/score": [(10, 1)]}


def test_a_growing_file_is_followed_through_a_resume(tmp_path):
    write_files(tmp_path, {SCORES: b""})
    live, data = Live(tmp_path), rows(POINTS + POINTS[4:])
    for start in range(0, len(data), 23):
        append(tmp_path / SCORES, data[start : start + 23])
        assert points(live.run())["episode/score"] == (POINTS + POINTS[4:])[: (start + 23) // 16]
        assert not live.run().problems
    assert live.run().series["episode/score"].superseded.tolist() == [False] * 4 + [True] * 4 + [False] * 4


@pytest.mark.parametrize("damaged", [b"\xff" * 16, bytes(16), *(rows([POINTS[4]])[:size] for size in range(1, 16))])
def test_damage_costs_one_row_even_where_it_shifts_the_rest(tmp_path, damaged):
    write_files(tmp_path, {SCORES: rows(POINTS[:4]) + damaged + rows(POINTS[5:])})
    run = only_run(tmp_path)
    assert points(run)["episode/score"] == POINTS[:4] + POINTS[5:]
    assert [problem.message for problem in run.problems] == ["row 5 is damaged; the valid rows were read"]

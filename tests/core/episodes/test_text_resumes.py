import numpy as np
import pytest

import rollscope as rs
from rollscope.core.episodes.text.labels import flags_text
from support.texts import lines, table_of


def answers(launch, **more):
    return [{"prompt": "q", "completion": f"launch {launch}", "reward": launch + at, **more} for at in (0, 1)]


def launch_with(writer, folder, launch, steps):
    (folder / "rollouts").mkdir(parents=True, exist_ok=True)
    with rs.get_logger("tensorboard", folder.parent, folder.name) as logger:
        for step in steps:
            logger.log_scalar("reward", launch + 0.5, step)
            if writer == "logger":
                for row in answers(launch):
                    logger.log_text_episodes("rollouts", [row], step)
            elif writer == "overwrites":
                (folder / f"rollouts/{step}.jsonl").write_text(lines(*answers(launch)))
            else:
                with (folder / "rollouts/all.jsonl").open("a") as file:
                    file.write(lines(*answers(launch, step=step)))


@pytest.mark.parametrize("writer", ["logger", "overwrites", "appends"])
def test_the_current_episodes_are_those_of_the_curve_after_each_resume(tmp_path, writer):
    folder = tmp_path / "run"
    for launch, steps in enumerate([range(1, 7), range(3, 5), range(2, 4), range(4, 9)]):
        launch_with(writer, folder, launch, steps)
        (run,), texts = rs.load(folder), table_of(folder).texts
        curve = run.series["reward"]
        kept = curve.current_positions()
        np.testing.assert_array_equal(texts.mean_by_step(texts.rewards), [curve.steps[kept], curve.values[kept]])
        assert [each.step for each in rs.episodes(run)] == np.repeat(curve.steps[kept], 2).tolist()
        assert set(np.bincount(texts.groups)) == {2}
        assert texts.steps[texts.across_training(0)].tolist() == curve.steps[kept].tolist()
        if launch == 1:
            abandoned = [each for each in rs.episodes(run, superseded=True) if each.superseded]
            assert {each.step for each in abandoned} == ({5, 6} if writer == "overwrites" else {3, 4, 5, 6})
            assert flags_text(texts.conversation(texts.steps.argmax())) == "Superseded by a resume"

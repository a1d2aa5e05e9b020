"""verl needs GPUs, so these folders are laid out by hand, as verl 0.9 does it."""

import json

import numpy as np
import pytest
from safetensors.numpy import save

import rollscope as rs
from rollscope.core.ingest.loading import load
from rollscope.core.runs import StepUnit
from rollscope.core.runs.tags import return_tag
from support.events import EVENT_FILE, scalar_record
from support.live import Live
from support.points import append, write_files

SAMPLE = json.dumps({"input": "2 + 2?", "output": "4", "gts": "4", "score": 1.0, "step": 2}) + "\n"


def write_experiment(workdir, name, rate):
    config = f"actor_rollout_ref:\n  lr: {rate}\ntrainer:\n  project_name: math\n  experiment_name: {name}\n"
    checkpoints = f"checkpoints/math/{name}"
    files = {
        f"tensorboard_log/math/{name}/{EVENT_FILE}": b"".join(scalar_record("critic/score/mean", n, n) for n in (1, 4)),
        f"outputs/2026-01-01/{name}/.hydra/config.yaml": config,
        f"{checkpoints}/global_step_2/actor/model_world_size_2_rank_0.pt": "",
        f"{checkpoints}/global_step_2/actor/model_world_size_2_rank_1.pt": "",
        f"{checkpoints}/global_step_2/data.pt": "",
        f"{checkpoints}/global_step_4/actor/huggingface/config.json": "{}",
        f"{checkpoints}/global_step_4/actor/huggingface/model.safetensors": save({"w": np.zeros(3, np.float32)}),
        f"rollouts/{name}/10.jsonl": SAMPLE,
        f"rollouts/{name}/2.jsonl": SAMPLE,
    }
    write_files(workdir, files)


def test_each_experiment_is_one_run(tmp_path):
    for name, rate in ("a", 0.1), ("b", 0.2):
        write_experiment(tmp_path, name, rate)
    runs = load(tmp_path, cache=False)
    assert ([run.hparams["actor_rollout_ref.lr"] for run in runs], runs.problems) == ([0.1, 0.2], [])
    for run in runs:
        assert run.series[return_tag(run)].step_unit is StepUnit.ITERATION
        assert [(each.step, each.parameters) for each in run.checkpoints] == [(2, None), (4, 3)]
        assert [text.step for text in run.texts["rollouts"]] == [2, 10]


def test_rollouts_are_followed_and_a_damaged_line_costs_only_itself(tmp_path):
    write_experiment(tmp_path, "a", 0.1)
    live = Live(tmp_path)
    write_files(tmp_path, {"validation/4.jsonl": ""})
    live.run()
    append(tmp_path / "validation/4.jsonl", SAMPLE + '{"input": "cut\n' + SAMPLE)
    with pytest.warns(UserWarning, match="4.jsonl: line 2 is not a JSON object"):
        listed = [each for each in rs.episodes(live.run()) if each.tag == "eval"]
    assert [(each.episode_return, [turn.text for turn in each.turns]) for each in listed] == [(1, ["2 + 2?", "4"])] * 2

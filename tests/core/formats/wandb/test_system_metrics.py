import json

from wandb.proto.wandb_internal_pb2 import Record

from rollscope.core.analysis.curves.axes import start_time
from rollscope.core.analysis.curves.plots import all_tags, curve_sections
from rollscope.core.runs import StepUnit
from rollscope.core.runs.tags import return_tag
from support.live import Live
from support.points import only_run, points
from support.wandb_logs import framed

BEGAN_S = 1_700_000_000


def items(values):
    return [{"key": key, "value_json": json.dumps(value)} for key, value in values.items()]


def sample(seconds, values):
    return Record(stats={"timestamp": {"seconds": BEGAN_S + seconds}, "item": items(values)}).SerializeToString()


def row(step, values):
    values |= {"_step": step, "_timestamp": BEGAN_S + 20 + step}
    return Record(history={"item": items(values), "step": {"num": step}}).SerializeToString()


RECORDS = [
    sample(0, {"cpu": 5, "gpu.0.name": "A100"}),
    row(0, {"return": 1, "global_step": 10}),
    sample(30, {"cpu": 7.5, "gpu.0.gpu": 99}),
    row(1, {"return": 2, "global_step": 20}),
]


def test_samples_are_curves_over_seconds_in_a_closed_section(tmp_path):
    (tmp_path / "run-a.wandb").write_bytes(framed(RECORDS)[0])
    run = only_run(tmp_path)
    assert (points(run)["system/cpu"], points(run)["system/gpu.0.gpu"]) == ([(0, 5), (30, 7.5)], [(30, 99)])
    assert run.series["system/cpu"].step_unit is StepUnit.SECOND
    assert (return_tag(run), start_time(run)) == ("return", BEGAN_S + 20)
    *others, system = curve_sections(all_tags([run]))
    assert (system.title, len(system.plots), system.begins_closed) == ("System", 2, True)
    assert not any(section.begins_closed for section in [*others, *curve_sections(all_tags([run]), "cpu")])


def test_a_tag_that_the_script_logs_keeps_its_name(tmp_path):
    (file := tmp_path / "run-a.wandb").write_bytes(framed(RECORDS)[0])
    live = Live(tmp_path)
    file.write_bytes(framed([*RECORDS, row(2, {"system/cpu": 1})])[0])
    found = points(live.run())
    assert (found["system/cpu"], found["system/cpu/sampled"]) == ([(2, 1)], [(0, 5), (30, 7.5)])


def test_the_trainers_global_step_counts_iterations(tmp_path):
    axis = Record(metric={"glob_name": "*", "step_metric": "train/global_step"}).SerializeToString()
    logged = row(0, {"train/loss": 1, "train/epoch": 0.1, "train/global_step": 5})
    (tmp_path / "run-a.wandb").write_bytes(framed([axis, logged])[0])
    loss = only_run(tmp_path).series["train/loss"]
    assert (loss.steps.tolist(), loss.step_unit) == ([5], StepUnit.ITERATION)


def test_a_sample_that_is_no_number_costs_only_itself(tmp_path):
    samples = [sample(seconds, {"cpu": value}) for seconds, value in enumerate([5, None, "N/A", 6])]
    (tmp_path / "run-a.wandb").write_bytes(framed([*samples, RECORDS[1]])[0])
    assert points(only_run(tmp_path))["system/cpu"] == [(0, 5), (3, 6)]

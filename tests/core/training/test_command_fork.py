import json
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

import rollscope as rs
from rollscope.core.analysis.curves.axes import axis_steps
from rollscope.core.analysis.curves.builder import fork_step
from rollscope.core.base.errors import InputError
from rollscope.core.formats.command_fork.record import FORK_FILE, ChildSteps, current_fork_record
from rollscope.core.formats.rollscope.documents import write_document
from rollscope.core.runs import Parent, Status, StepUnit
from rollscope.core.training.command_fork.launch import ForkPoint, plan_fork
from rollscope.core.training.command_fork.supervisor import stop_command
from rollscope.core.training.command_fork.template import CommandTemplate
from support import plain_logs

RETURN = "rollout/ep_rew_mean"
GOOD = "python t.py {checkpoint} {out} {settings}"


@pytest.fixture
def point(tmp_path):
    (run,) = rs.load(plain_logs.write_parent(tmp_path / 'my project/runs/-it\'s "a" parent'))
    return ForkPoint(run, run.checkpoints[1])


def template(tmp_path, flags=""):
    return CommandTemplate(f"{plain_logs.COMMAND} {flags}", str(tmp_path / "my project"))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def ended(fork, supervisor):
    assert supervisor.wait(60)
    (run,) = rs.load(fork.folder)
    return run


def test_whatever_is_filled_in_stays_one_argument():
    command = "python 'my train.py' --run {checkpoint_folder} {checkpoint_name} dir={out} a.{flag}={value} ${now:%H}"
    command += " {hparam.env} --seed={hparam.seed}"
    changes = {"clip_coef": "-1; rm -r 'x y' {out}", "b": "", "seed": "2"}
    hparams = {"env": "a b", "seed": "1"}
    assert CommandTemplate(command, "/").arguments(Path("/a b/-c'.pt"), 5, Path("/o {step}"), changes, hparams) == [
        *("python", "my train.py", "--run", str(Path("/a b")), "-c'.pt", f"dir={Path('/o {step}')}"),
        *("a.clip-coef=-1; rm -r 'x y' {out}", "a.b=", "${now:%H}", "a b", "--seed=2"),
    ]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "Give the command"),
        ("python 't.py", "no closing quotation"),
        ("python t.py {out} {settings}", "Put {checkpoint}"),
        ("python t.py {checkpoint} {settings}", "Put {out}"),
        ("python t.py {checkpoint} {out}", "would not reach the trainer"),
        ("python t.py {checkpoint} {out} --{key} {value}", "in one word"),
        (f"cd src && {GOOD}", "without a shell"),
        (f"CUDA_VISIBLE_DEVICES=1 {GOOD}", "write env before"),
        (f"{GOOD} {{hparam.nope}}", "no such hparam"),
        ("{checkpoint} {out} {settings}", "begin with a program"),
        ("no-such-trainer {checkpoint} {out} {settings}", "no program no-such-trainer"),
    ],
)
def test_a_command_that_cannot_work_is_refused_before_anything_is_written(point, tmp_path, command, cause):
    with pytest.raises(InputError) as refusal:
        plan_fork(point, CommandTemplate(command, str(tmp_path)), {"lr": "1"}, tmp_path / "out")
    assert cause in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_the_parents_folder_is_never_the_place(point, tmp_path):
    with pytest.raises(InputError, match="parent's folder"):
        plan_fork(point, template(tmp_path), {}, point.run.path / "child")


def test_the_command_is_kept_for_the_project_in_the_users_settings(point, tmp_path):
    assert CommandTemplate.of_project(point.run) == CommandTemplate("", str(tmp_path / "my project"))
    given, fork = replace(template(tmp_path), child_steps=ChildSteps.FROM_ZERO), recorded(point, tmp_path / "fork")
    (child,) = rs.load(fork)
    assert CommandTemplate.of_project(child).command == ""
    given.remember_for(point.run, fork, {"lr": "0.1", "seed": "1"})
    again = CommandTemplate.of_project(child).arguments(fork, None, fork, {"seed": "2"}, {})
    assert again[-2:] == ["--lr=0.1", "--seed=2"]
    assert CommandTemplate.of_project(replace(point.run, path=point.run.path.with_name("another"))) == given
    assert CommandTemplate.of_project(replace(point.run, path=tmp_path / "other/runs/a")).command == ""


@pytest.mark.slow
def test_a_fork_runs_as_shown_and_is_its_parents_child(point, tmp_path):
    before = {file: file.stat().st_mtime_ns for file in (point.run.path, *point.run.path.rglob("*"))}
    fork = plan_fork(point, template(tmp_path), {"lr": "0.001", "note": "-a 'b' $HOME"})
    child = ended(fork, fork.start())
    assert (child.name, child.parent) == ("lr=1e-3, note=-a 'b' $HOME from 2k", Parent(point.run.id, 2000))
    assert (child.status, child.command.exit_status, child.path) == (Status.FINISHED, 0, fork.folder / "logs")
    assert child.series[RETURN].steps[[0, -1]].tolist() == [2100, 3000]
    printed = json.loads(rs.open_console(child)[0].lines(1, 2)[0])
    assert printed == {"arguments": list(fork.arguments[2:]), "folder": str(tmp_path / "my project")}
    assert printed["arguments"][1] == str(point.checkpoint.file)
    assert {file: file.stat().st_mtime_ns for file in (point.run.path, *point.run.path.rglob("*"))} == before


@pytest.mark.slow
def test_a_crash_gives_its_status_and_traceback(point, tmp_path):
    fork = plan_fork(point, template(tmp_path, "--then crash"), {})
    child = ended(fork, fork.start())
    assert (child.status, child.command.exit_status) == (Status.FAILED, 1)
    assert child.error.startswith("Traceback")
    assert child.error.endswith("RuntimeError: the loss is not finite")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no Ctrl-C for a process without a console")
@pytest.mark.parametrize("by_signal", [False, True])
def test_stopping_lets_the_trainer_save(point, tmp_path, by_signal):
    supervisor = (fork := plan_fork(point, template(tmp_path, "--then wait"), {})).start()
    until((fork.folder / "logs/progress.csv").exists)
    assert current_fork_record(fork.folder).status is Status.RUNNING
    supervisor.terminate() if by_signal else stop_command(fork.folder)
    assert ended(fork, supervisor).status is Status.STOPPED
    assert "saved before stopping" in (fork.folder / "console.log").read_text()


def recorded(point, folder, **fields):
    record = plan_fork(point, CommandTemplate(plain_logs.COMMAND, "{out}"), {}, folder).record
    folder.mkdir()
    write_document(folder / FORK_FILE, replace(record, **fields))
    return folder


@pytest.mark.parametrize(
    ("stated", "first", "shown"),
    [("auto", 100, 2100), ("auto", 2000, 2000), ("auto", 2100, 2100), ("carry_on", 0, 0), ("from_zero", 2048, 4048)],
)
def test_steps_that_begin_again_are_put_after_the_parents(point, tmp_path, stated, first, shown):
    folder = recorded(point, tmp_path / "fork", child_steps=stated, status=Status.FINISHED)
    plain_logs.write_progress(folder, range(first, first + 1000, 100))
    plain_logs.write_checkpoints(folder, range(first + 500, first + 1000, 200))
    (child,) = rs.load(folder)
    assert child.series[RETURN].steps[0] == shown
    assert (child.checkpoints[0].step, child.checkpoints[0].env_step) == (first + 500, shown + 500)
    assert len(child.problems) == (first != shown)


def test_it_branches_only_on_curves_that_count_as_its_main_one(point, tmp_path):
    plain_logs.write_progress(folder := recorded(point, tmp_path / "fork"), [2100, 2200])
    (child,) = rs.load(folder)
    assert [fork_step(child, unit) for unit in (StepUnit.ENV_STEP, StepUnit.SECOND)] == [2000, None]


def test_the_iterations_before_a_fork_keep_the_size_that_they_had(point, tmp_path):
    """The fork's own are of 72 steps, and its first is the sixth."""
    folder = recorded(point, tmp_path / "fork", parent_steps={"iteration": 5, "env_step": 2000})
    shutil.copytree(Path(__file__).parents[2] / "fixtures/rsl_rl/logs/v6/resumed", folder, dirs_exist_ok=True)
    (child,) = rs.load(folder)
    assert axis_steps(child, child.series["Loss/value"])[:2].tolist() == [2072, 2144]
    unconverted = replace(child, series={"Loss/value": child.series["Loss/value"]}, step_maps={})
    assert fork_step(unconverted, StepUnit.ENV_STEP) is None


def test_it_finds_its_parent_after_both_have_moved(point, tmp_path):
    plain_logs.write_progress(recorded(point, tmp_path / "my project/runs/fork"), [100, 200])
    (tmp_path / "my project").rename(tmp_path / "moved")
    parent, child = sorted(rs.load(tmp_path / "moved"), key=lambda run: bool(run.parent))
    assert parent.id != point.run.id
    assert (child.parent, child.status) == (Parent(parent.id, 2000), Status.INTERRUPTED)


def test_a_record_of_a_newer_release_costs_only_the_link(point, tmp_path):
    plain_logs.write_progress(folder := recorded(point, tmp_path / "fork"), [100, 200])
    (folder / FORK_FILE).write_text((folder / FORK_FILE).read_text().replace('"version": 1', '"version": 99'))
    (child,) = rs.load(folder)
    assert (child.parent, child.series[RETURN].steps.tolist()) == (None, [100, 200])
    assert [problem.file.name for problem in child.problems] == [FORK_FILE]

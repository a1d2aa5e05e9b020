from dataclasses import replace

import pytest

import rollscope
from rollscope.core.formats.console.tracebacks import crash_of
from support.git import write_files
from support.simple_logs import write_run

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: no luck'


def logs_by_run(root):
    runs = rollscope.load(root)
    return {run.name: {log.file.name: log.reason for log in rollscope.open_console(run, runs)} for run in runs}


def add_runs(root, *names, **hparams):
    for name in names:
        write_run(root / name, {"return": [1, 2]}, hparams)


@pytest.mark.parametrize("name", ["log.txt", "sf_log.txt", "train.log", "stdout", "logs/stderr", "slurm-1234.out"])
def test_a_log_in_a_runs_folder_is_its_own(tmp_path, name):
    add_runs(tmp_path, "a", "b")
    write_files(tmp_path / "a", {name: "hello\n", "notes.txt": "no log"})
    assert logs_by_run(tmp_path) == {"a": {name.removeprefix("logs/"): ""}, "b": {}}


def test_a_slurm_file_joins_only_on_evidence(tmp_path):
    add_runs(tmp_path, "runs/1", "runs/10", "runs/job_77001", "runs/ppo", "runs/sac")
    add_runs(tmp_path, "runs/dqn", slurm_job_id=4242)
    files = {"slurm-1001.out": "Logging to /scratch/runs/10/\n", "slurm/slurm-77001.out": "x", "slurm-4242.err": "x"}
    write_files(tmp_path, files | {"slurm-1002.out": "ppo and sac, 1 seed\n", "runs/sac.out": "x"})
    assert logs_by_run(tmp_path) == {
        "runs/1": {},
        "runs/10": {"slurm-1001.out": "it mentions runs/10"},
        "runs/dqn": {"slurm-4242.err": "it has the run's job id, 4242"},
        "runs/job_77001": {"slurm-77001.out": "it has the run's job id, 77001"},
        "runs/ppo": {},
        "runs/sac": {"sac.out": "it is named after the run"},
    }


def test_a_name_that_two_runs_share_needs_its_folder(tmp_path):
    add_runs(tmp_path, "old/ppo_seed_1", "new/ppo_seed_1")
    write_files(tmp_path, {"slurm-1.out": "ppo_seed_1\n", "slurm-2.out": "to new/ppo_seed_1.\n"})
    assert logs_by_run(tmp_path) == {
        "new/ppo_seed_1": {"slurm-2.out": "it mentions new/ppo_seed_1"},
        "old/ppo_seed_1": {},
    }


def test_the_only_run_takes_what_is_in_the_opened_folder_and_nothing_above(tmp_path):
    add_runs(tmp_path, "project/runs/a")
    write_files(tmp_path, {"project/slurm-1.out": "x", "slurm-2.out": "x"})
    assert logs_by_run(tmp_path / "project") == {"runs/a": {"slurm-1.out": "this is the only run in the opened folder"}}
    assert logs_by_run(tmp_path / "project/runs/a") == {"a": {}}


def test_a_traceback_counts_where_the_log_ends_with_it(tmp_path):
    add_runs(tmp_path, "a")
    (run,), log = rollscope.load(tmp_path), tmp_path / "a/train.log"
    log.write_text("".join(f"[rank0]: {line}\n" for line in TRACEBACK.splitlines()) + "srun: error\n")
    assert crash_of(run, [log]) == (TRACEBACK, log)
    assert crash_of(replace(run, status=rollscope.Status.FINISHED), [log]) is None
    log.write_text(TRACEBACK + "\ngoing on" * 100)
    assert crash_of(run, [log]) is None
    assert crash_of(replace(run, status=rollscope.Status.FAILED), [log]) == (TRACEBACK, log)

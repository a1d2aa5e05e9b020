"""Long work for a scripted app to start. Each gives a call that says whether the work is under way."""

import shutil
from uuid import uuid4

from PySide6.QtWidgets import QApplication, QLineEdit

from rollscope.core.training.execution.executor_config import ExecutorConfig
from rollscope.core.training.jobs.job import train_job
from support.band_sets import QUICK
from support.sample_logs import ENV, TINY
from support.scripted_app import until

ENDLESS = 10**9
WORK = "work"
"""The part of the scratch folder that these write in."""


def keep_forms_small(window, steps, executor="thread"):
    """As if they had last been used for tiny runs."""
    texts = {name: str(value) for name, value in (TINY | {"steps": steps, "eval_every": 320}).items()}
    vars(window.panels["training"].choices).update(env=ENV, algo="ppo", texts=texts)
    sweeps = window.panels["sweeps"]
    sweeps.choices = type(sweeps.choices)(ENV, "ppo", texts, seeds=1, placement=ExecutorConfig(executor))
    window.panels["index_search"].settings = dict(QUICK)


def train(window, folder, steps, every):
    settings = TINY | {"n_steps": min(every, 128), "eval_every": every, "checkpoint_every": every}
    window.panels["training"].trainings.start(train_job(ENV, "ppo", settings, folder, steps=steps), follow=False)


def make_current(window, folder, with_videos=True):
    """Once it has been read."""
    workspace = window.shell.workspace

    def found():
        return [run.id for run in workspace.runs.values() if run.path == folder and (run.videos or not with_videos)]

    yield from until(found, f"the run in {folder}")
    workspace.selection.make_current(*found())
    workspace.cursor.move(None)


def _run_command(window, command_id):
    commands = window.shell.commands
    yield from until(lambda: commands.refresh() or commands.action(command_id).isEnabled(), command_id)
    yield commands.action(command_id).trigger


def _dialog_of(window, command_id):
    yield from _run_command(window, command_id)
    yield from until(QApplication.activeModalWidget, f"the dialog of {command_id}")
    return QApplication.activeModalWidget()


def _new_path(scratch):
    (scratch / WORK).mkdir(exist_ok=True)
    return scratch / WORK / uuid4().hex[:8]


def _open_copy(window, scratch, run_folder):
    window.shell.open_paths([copy := shutil.copytree(run_folder, _new_path(scratch))])
    yield from make_current(window, copy)


def loading(window, scratch, sample_logs):
    folder = _new_path(scratch)
    for number in range(30):
        shutil.copytree(sample_logs / "large", folder / str(number))
    yield lambda: window.shell.open_paths([folder])
    return lambda: folder in window.shell.workspace.roots


def training(window, scratch, sample_logs):
    folder = _new_path(scratch)
    yield lambda: train(window, folder, ENDLESS, every=64)
    return lambda: any(folder.glob("checkpoint_*"))


def exporting(window, scratch, sample_logs):
    yield from _open_copy(window, scratch, sample_logs / "long clip")
    window.shell.show_panel("replay")
    replay = window.panels["replay"]
    yield from until(lambda: replay.playhead.count > 100, "the clip")
    dialog = yield from _dialog_of(window, "replay.save_clip")
    path = _new_path(scratch).with_suffix(".gif")
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    yield dialog.accept
    return lambda: path.exists() or any(path.parent.glob(".draft-*"))


def rolling_out(window, scratch, sample_logs):
    yield from _open_copy(window, scratch, sample_logs / "own")
    dialog = yield from _dialog_of(window, "rollout.roll_out")
    dialog.episodes.setValue(dialog.episodes.maximum())
    yield from until(dialog.start_button.isEnabled, "the checkpoint")
    yield dialog.start_button.click
    return lambda: any(progress.fraction for progress, label in window.shell.jobs.listed.items() if label == "Roll out")


def searching(window, scratch, sample_logs):
    yield from _run_command(window, "dataset.sample")
    yield from _run_command(window, "search.start")
    return lambda: window.panels["index_search"].searches.report


def sweeping(window, scratch, sample_logs):
    keep_forms_small(window, ENDLESS, "process")
    dialog = yield from _dialog_of(window, "sweep.new")
    dialog.folder.setText(str(folder := _new_path(scratch)))
    yield dialog.start_button.click
    return lambda: any(folder.glob("*/episodes/*"))

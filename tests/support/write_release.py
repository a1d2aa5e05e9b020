"""Has the installed Rollscope write one of everything that it stores, into `stored/releases/<its version>`.

Run it for a release that changes a format. A folder that is there already is never written again.
"""

import os
import shutil
import sys
import tempfile
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import gymnasium as gym
import msgspec
import numpy as np
import stable_baselines3
from gymnasium.envs.classic_control import cartpole, pendulum
from gymnasium.envs.toy_text import taxi
from PySide6.QtWidgets import QApplication

import rollscope as rs
from rollscope.core.alerts.detection import AlertKind
from rollscope.core.analysis.curves.axes import TagAxis, XAxis
from rollscope.core.analysis.curves.plots import Plot
from rollscope.core.analysis.diagnosis.findings import Fault, Finding
from rollscope.core.analysis.expressions.conditions import Condition
from rollscope.core.analysis.expressions.formulas import Formula
from rollscope.core.analysis.figures.plots import FigurePlot, SavedFigure
from rollscope.core.analysis.figures.style import FigureStyle
from rollscope.core.base.plugins import load_plugin
from rollscope.core.base.projects import remember
from rollscope.core.commands import run_command
from rollscope.core.envs.factory import env as factory_env
from rollscope.core.envs.factory import robots
from rollscope.core.episodes.alignment import Moment
from rollscope.core.episodes.bookmarks import set_bookmark
from rollscope.core.episodes.comparison import ComparedEpisode
from rollscope.core.episodes.datasets.marks import set_marks
from rollscope.core.formats.command_fork.record import FORK_FILE, ForkRecord
from rollscope.core.formats.rollscope.documents import write_document
from rollscope.core.formats.rollscope.signals_file import read_signals, write_signals
from rollscope.core.index_search.datasets.store import name_bands, store_dataset
from rollscope.core.index_search.datasets.synthetic import planted_tiles
from rollscope.core.index_search.jobs import Limit, search_job
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.rollouts import roll_out
from rollscope.core.policies.what_if import what_if
from rollscope.core.remote.address import parse_address
from rollscope.core.runs import Parent, Status, StepUnit
from rollscope.core.training.checkpoints.store import set_pinned
from rollscope.core.training.execution.foreground import run_in_foreground
from rollscope.core.training.fix_trial import plan_fix
from rollscope.core.training.jobs.job import trainable_job
from rollscope.core.workspace.alerts import AlertSettings
from rollscope.core.workspace.annotations import Annotation, AnnotationStore
from rollscope.core.workspace.plots.view import PlotSize
from rollscope.core.workspace.views import write_view
from rollscope.gui.app import settle
from rollscope.gui.panels.media.panel import MediaState
from rollscope.gui.panels.replay.panel import ReplayState
from rollscope.gui.panels.replay.signal_plots import ChosenPlots
from rollscope.gui.window.window import Window
from support.datasets import write_d4rl
from support.releases import STAND_IN, STORED
from support.sb3_models import small
from support.texts import log_hacking, table_of

SMALL = {"hidden": [4], "batch_size": 8, "n_envs": 2, "max_episode_steps": 6, "eval_episodes": 1, "eval_every": 0}
PPO = SMALL | {"n_steps": 8, "n_epochs": 1, "normalize_obs": True, "checkpoint_every": 0}
REPLAY = SMALL | {"learning_starts": 8, "train_every": 8, "gradient_steps": 1, "checkpoint_every": 0}


def write_runs(logs):
    ppo = rs.train("CartPole-v1", "ppo", 32, 1, logs / "ppo", **PPO | {"checkpoint_every": 16, "lr": 0.01})
    set_pinned(ppo.checkpoints[0].file, True)
    with rs.EpisodeRecorder(gym.make("Rollscope/Factory-v0", max_episode_steps=4), logs / "recorded") as env:
        for seed in 1, None:
            env.reset(seed=seed)
            for action in range(4):
                env.step(action)
    rs.fork(ppo.checkpoints[0], logs / "fork", lr=0.02)
    rs.train("CartPole-v1", "dqn", 32, 1, logs / "dqn", **REPLAY)
    rs.train("Pendulum-v1", "sac", 32, 1, logs / "sac", **REPLAY)
    rs.sweep("CartPole-v1", "ppo", 16, logs / "sweep", grid={"lr": [0.01, 1e30]}, executor="thread", **PPO)

    climber = load_plugin(shutil.copy(STORED / "climber.py", logs.parent)).Climber
    run_in_foreground(trainable_job(climber, {"stride": 3}, {"training_iteration": 2}, logs / "climber"))
    (logs.parent / "climber.py").unlink()

    dataset = store_dataset(planted_tiles("(c2 - c0) / (c2 + c0)", 3, 4, 8), "Meadows", reuse=False)
    dataset = name_bands(dataset, ["red", "green", "nir"])
    quick = {"simulations": 16, "pixels": 64, "updates": 1, "hidden": 4}
    run_in_foreground(search_job(dataset, quick, Limit(iterations=2), logs / "search"))

    with rs.get_logger("rollscope", logs, "logged", step_unit="env_step") as logger:
        logger.log_hparams({"lr": 0.1, "model": {"hidden": [8, 8]}, "note": "größer"})
        for step, value in (0, 0.1), (10, float("nan")), (2**40, -1e300):
            logger.log_scalar("loss", value, step)
        logger.log_histogram("weights", [1, 2, 2, 3], 10, bins=2)
        logger.log_episode(10, 2.5, 10, True, {"dirt": 4})
        logger.log_frames("clip", [np.full((16, 32, 3), grey, np.uint8) for grey in (0, 100, 200)], 10, fps=5)
    return ppo


def write_additions(ppo, logs):
    policy = saved_policy(ppo.checkpoints[-1].file)
    roll_out(policy, 2, 7, out=logs / "played")
    what_if(policy, read_signals(ppo.videos[-1].signals_file), 1, {"": 0})
    set_bookmark(ppo.id, ppo.videos[-1], 2, "it tips hére")
    annotations = AnnotationStore()
    annotations.edit([ppo.id], lambda _: Annotation("baseline", ("paper",), "Figure 2"))
    annotations.edit([rs.load(logs / "climber")[0].id], lambda _: Annotation(hidden=True))
    annotations.sync()


def write_fork_by_command(ppo, root):
    (folder := root / "by-command").mkdir()
    (folder / "progress.csv").write_text("step,return\n24,7\n32,9\n")
    record = ForkRecord(
        name="lr=0.1 from 16",
        parent=Parent(ppo.id, 16),
        checkpoint="model.pt",
        changes={"lr": "0.1"},
        created_at=0,
        status=Status.FINISHED,
        exit_status=0,
    )
    write_document(folder / FORK_FILE, record)
    remember(root / "logs", "fork_command", "python train.py --resume {checkpoint} --out {out}")


def write_more_runs(more, logs):
    """The kinds that came after 0.2. They lie apart, so that `logs` is alike in all releases."""
    team = PPO | {"max_episode_steps": 2, "central_critic": True}
    rs.train("Rollscope/MultiRobotFactory-v0", "ppo", 16, 1, more / "team", **team)
    with closing(rs.EpisodeRecorder(rs.MultiRobotFactory(robots=2), more / "recorded-team")) as env:
        env.reset(seed=1)
        while env.agents:
            env.step({"robot_0": 0, "robot_1": 1})
    masked = REPLAY | {"hidden": [1], "max_episode_steps": 2, "learning_starts": 4, "train_every": 4}
    rs.train("Taxi-v4", "dqn", 8, 1, more / "masked", wrappers="ClipReward(-0.5, 0.5)", **masked)
    (finding, *_) = rs.diagnose(rs.load(logs / "sweep/lr=1e+30_seed0")[0])
    run_in_foreground(plan_fix(finding, more).fix)
    for steps in [1, 2], [2]:  # the second launch writes a file of its own for step 2
        with rs.get_logger("rollscope", more, "answers") as logger:
            log_hacking(logger, steps)
    # Its own id comes from its path, which is another when it is read.
    set_marks("demos", table_of(write_d4rl(more / "demos.hdf5")).dataset, {0: "good", 2: "bad"})
    write_view(more.parent / "remote.rollscope", [parse_address("me@cluster:runs").local], [], {})
    for file in more.glob("*/provenance.json"):  # those in `logs` will do
        file.unlink()


def write_other_runs(others):
    """An environment's text, and a run of Stable-Baselines3 without its zips, which are that library's own."""
    lake = PPO | {"hidden": [1], "max_episode_steps": 2, "env_kwargs": {"render_mode": "ansi"}, "keep_episodes": False}
    rs.train("FrozenLake-v1", "ppo", 16, 1, others / "lake", **lake)
    (others / "parent").mkdir()
    small(stable_baselines3.PPO, "CartPole-v1", n_steps=16, batch_size=16).learn(32).save(others / "parent/model")
    (parent,) = rs.load(others / "parent")
    finding = Finding(parent, Fault.UPDATES_TOO_LARGE, 16, StepUnit.ENV_STEP, "", (), "", {"learning_rate": 1e-5})
    result = rs.try_fix(finding, others, env="CartPole-v1", trust=True)
    result.fix.path.rename(others / "sb3-fix")
    for folder in *others.glob("*/checkpoint*"), parent.path, result.control.path:
        shutil.rmtree(folder)
    for file in *others.glob("*/provenance.json"), *others.rglob("*.zip"), *others.rglob("*.episodes"):
        file.unlink()


def write_more_view(more):
    window = Window([more], remember=False)
    window.show()
    settle(window)
    workspace, panels = window.shell.workspace, window.panels
    runs = {run.path.name: run for run in workspace.runs.values()}
    view, plot = workspace.curves.view, Plot.of_tag("episode/return")
    view.change_style(axis=XAxis.EPISODE, log_x=True, y_limits=(None, 50))
    view.change_style("episode/length", axis=TagAxis("episode/return"), x_limits=(1, 9))
    view.arrange(PlotSize.LARGE)
    workspace.curves.pin(replace(plot, environment="CartPole-v1"))
    figure = SavedFigure((FigurePlot(plot, view.style_of(None)),), FigureStyle(title="Größe", font_points=9))
    workspace.curves.figures = {"Returns": figure}
    panels["media"].restore(MediaState(cell_width=340))
    panels["episodes"].restore(msgspec.structs.replace(panels["episodes"].state(), search="exit"))
    panels["replay"].restore(ReplayState(plots=(ChosenPlots(("a", "b"), [("b",)]),)))
    answers, demos = runs["answers"], runs["demos.hdf5"]
    workspace.side_by_side.pin(
        [
            ComparedEpisode(answers.id, None, "An answer", text=table_of(answers.path).texts.episode(6)),
            ComparedEpisode(demos.id, table_of(demos.path).dataset.video(1), "A demonstration"),
        ]
    )
    settle(window)
    window.views.save(more.parent / "more.rollscope")
    settle(window)
    window.close()


def write_view_and_settings(ppo, logs):
    window = Window([logs])
    window.show()
    settle(window)
    shell, workspace = window.shell, window.shell.workspace
    shell.theme.choose("dark")
    workspace.selection.require(Condition.parsed("lr >= 0.01"))
    workspace.selection.show([rs.load(logs / "fork")[0].id], False)
    workspace.selection.highlight([ppo.id], ppo.id)
    workspace.cursor.move(Moment(16, StepUnit.ENV_STEP))
    workspace.derive({"twice": Formula.parsed("2 * episode/return")})
    shell.workspace.curves.pin(Plot.of_tag("episode/length"))
    shell.workspace.curves.view.change_style(log_y=True)
    workspace.alerts.configure(AlertSettings((AlertKind.FINISHED,), ("last(loss) > 1",)))
    shell.commands.run("sort.score")
    shell.show_panel("hparams")
    settle(window)
    window.views.save(logs.parent / "paper.rollscope")
    settle(window)
    window.close()


def leave_out_path(root):
    for file in root.rglob("*.json"):
        file.write_text(file.read_text().replace(str(root), STAND_IN))
    for file in root.rglob("episode-*.npz"):
        signals = read_signals(file)
        checkpoint = signals.details["checkpoint"].replace(str(root), STAND_IN)
        write_signals(file, replace(signals, details={**signals.details, "checkpoint": checkpoint}))


def leave_out_code_paths():
    """Episode logs note the file of an environment's module. The code itself keeps the true one, for its pictures."""
    for module in cartpole, pendulum, taxi, factory_env, robots:
        stand_in = sys.modules[module.__name__] = ModuleType(module.__name__)
        vars(stand_in).update(vars(module), __file__=f"{STAND_IN}/installed/{Path(module.__file__).name}")


def main():
    release = STORED / "releases" / rs.__version__
    if release.exists():
        sys.exit(f"{release} is there already")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        os.environ.update(ROLLSCOPE_HOME=str(root / "home"), QT_QPA_PLATFORM="offscreen", SDL_VIDEODRIVER="dummy")
        os.environ["ROLLSCOPE_RECORD_CODE"] = "0"  # or the runs would hold this checkout's uncommitted changes
        leave_out_code_paths()
        ppo = write_runs(root / "logs")
        write_additions(ppo, root / "logs")
        write_fork_by_command(ppo, root)
        write_more_runs(root / "more", root / "logs")
        write_other_runs(root / "others")
        application = QApplication([])
        write_more_view(root / "more")
        write_view_and_settings(ppo, root / "logs")
        application.shutdown()
        with (root / "inspect.json").open("w") as file, redirect_stdout(file):
            run_command("inspect", [str(root / "logs"), "--json"])
        leave_out_path(root)
        shutil.copytree(root, release, ignore=shutil.ignore_patterns("cache", "*.lock", ".heartbeat"))


if __name__ == "__main__":
    main()

"""The forms for a new run and a fork."""

import re
from itertools import pairwise

import gymnasium as gym
import pytest
import torch

import rollscope as rs
from rollscope.core.episodes.alignment import Moment
from rollscope.core.training.algorithms.registry import settings_of
from rollscope.core.training.checkpoints.store import is_pinned
from rollscope.core.training.config.presets import presets
from rollscope.gui.shell.commands import MenuTarget
from support.box2d import needs_box2d
from support.trainables import final_weights
from support.training_ui import ENV, SMALL, answer, fill, open_form, refusal, row_in_state, shown_dialog, submit

pytestmark = pytest.mark.slow

TRAINABLE = """
import rollscope as rs

class Climber(rs.Trainable):
    height = 0

    def step(self):
        self.height += self.config["legs"]["stride"]
        return {"height": self.height}

    def save_checkpoint(self, folder):
        (folder / "height").write_text(str(self.height))

    def load_checkpoint(self, folder):
        self.height = int((folder / "height").read_text())
"""


def pick(choice, value):
    choice.show_value(value)
    choice.activated.emit(choice.currentIndex())


def load_plugin(driver, dialog, file, source):
    file.write_text(source)
    driver.click(dialog.subject.plugin_button)
    driver.answer_file_dialog(file)


@needs_box2d
def test_the_form_lists_a_family_and_fills_in_the_defaults_for_its_kind_of_task(open_window):
    driver = open_window()
    driver.press("Ctrl+N")
    dialog = shown_dialog(driver)
    family, env, form = dialog.subject.family, dialog.env, dialog.form
    driver.wait_until(lambda: family.count() > 1)
    pick(family, "MiniGrid")
    assert (env.currentText(), env.findText(ENV)) == ("MiniGrid-DoorKey-5x5-v0", -1)
    assert form.values["wrappers"] == "MiniGridSymbols"
    env.setEditText("BipedalWalkerHardcore-v3")
    driver.wait_until(lambda: "continuous control" in dialog.subject.preset_note.text())
    assert (form.values["wrappers"], form.values["normalize_obs"], form.changes) == ("", True, {})
    dialog.reject()


def test_the_form_follows_environment_and_algorithm_and_shows_the_network(open_window):
    driver = open_window()
    driver.press("Ctrl+N")
    dialog = shown_dialog(driver)
    form, network = dialog.form, dialog.network
    assert list(form.fields) == list(settings_of("ppo"))
    assert float(form.fields["lr"].editor.text()) == presets()[ENV]["ppo"]["lr"]
    assert dialog.env.findText("Rollscope/FactoryImage-v0") < dialog.env.findText("FrozenLake-v1")

    fill(driver, dialog, {"hidden": "3", "seed": "5"})
    actor, critic = (4 * 3 + 3) + (3 * 2 + 2), (4 * 3 + 3) + (3 + 1)
    driver.wait_until(lambda: network.note.text() == f"{actor + critic} parameters")
    assert network.title.text() == "FullyConnectedNetwork"
    assert network.layers.topLevelItemCount() == 2

    pick(dialog.algo, "sac")
    assert list(form.fields) == list(settings_of("sac"))
    driver.wait_until(lambda: "Discrete" in network.note.text())
    driver.type(dialog.env.lineEdit(), "Pendulum-v1")
    assert form.values["tau"] == presets()["Pendulum-v1"]["sac"]["tau"]
    assert form.changes == {"seed": 5, "hidden": (3,)}
    dialog.subject.reset_button.click()
    assert not form.changes
    assert form.fields["seed"].editor.text() == "0"


def test_bad_input_is_refused_in_place_with_nothing_written(open_window, tmp_path, rollscope_home):
    driver = open_window()
    dialog = open_form(driver, "train.new")
    fill(driver, dialog, {"n_envs": "many"})
    dialog.form.tabs.setCurrentIndex(0)
    assert "n_envs must be a whole number" in refusal(driver, dialog)
    assert dialog.form.fields["n_envs"].editor.isVisible()
    assert dialog.form.fields["n_envs"].editor.property("invalid")
    dialog.form.enter({})

    driver.type(dialog.env.lineEdit(), "CartPol-v1")
    assert "did you mean CartPole-v1?" in refusal(driver, dialog)
    dialog.env.setEditText(ENV)

    pick(dialog.form.fields["device"].editor, "cuda" if torch.backends.mps.is_available() else "mps")
    assert "device on this machine" in refusal(driver, dialog)
    dialog.form.enter({})

    (tmp_path / "thesis.txt").write_text("precious")
    dialog.folder.setText(str(tmp_path))
    assert "already exists" in refusal(driver, dialog)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
    assert not (rollscope_home / "runs").exists()
    assert not driver.window.panels["training"].trainings.by_folder


def test_a_run_on_a_plugins_environment_is_mirrored_and_its_choices_come_back(open_window, tmp_path, request):
    request.addfinalizer(lambda: gym.registry.pop("Mine-v0", None))
    driver, folder = open_window(), tmp_path / "run"
    dialog = open_form(driver, "train.new")
    load_plugin(driver, dialog, tmp_path / "broken_env.py", "\n1 / 0")
    assert "failed in line 2" in dialog.message.text()
    source = "import gymnasium\ngymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:CartPoleEnv')"
    load_plugin(driver, dialog, tmp_path / "my_env.py", source)
    assert dialog.subject.env_id == "Mine-v0"
    dialog.form.enter({name: str(value) for name, value in SMALL.items()})
    fill(driver, dialog, {"lr": "1e-5", "steps": "6.4e1"})
    dialog.folder.setText(str(folder))
    dialog.mirrors["csv"].click()
    submit(driver, dialog)
    row_in_state(driver, folder, "finished")
    assert {"env": "Mine-v0", "lr": 1e-5, "steps": 64}.items() <= driver.workspace.current.hparams.items()
    assert list(folder.glob("mirrors/csv/**/*.csv"))
    driver.wait_until(driver.window.close)

    again = open_form(open_window(), "train.new")
    assert (again.subject.env_id, again.form.fields["lr"].editor.text()) == ("Mine-v0", "1e-5")
    assert again.mirrors["csv"].isChecked()
    assert not again.folder.text()


@pytest.fixture
def parent(tmp_path):
    return rs.train(ENV, steps=192, out=tmp_path / "logs/parent", **SMALL, checkpoint_every=64)


def test_a_fork_starts_at_the_cursor_and_hangs_under_its_parent(open_window, parent, tmp_path):
    driver = open_window(parent.path.parent)
    driver.workspace.cursor.move(Moment(70, parent.checkpoints[0].step_unit))
    for subject in MenuTarget.CURVE, MenuTarget.CHECKPOINT:
        menu = driver.shell.commands.menu_for(subject, driver.window)
        assert "Fork from here…" in [action.text() for action in menu.actions() if action.isEnabled()]
    driver.panel("checkpoints")
    dialog = open_form(driver, "checkpoint.fork")
    assert dialog.origin.text() == "From step 64 of parent"
    fill(driver, dialog, {"hidden": "9"})
    assert "does not fit the checkpoint's weights" in refusal(driver, dialog)
    dialog.reset_button.click()
    fill(driver, dialog, {"gamma": "0.5"})
    assert dialog.differences.text() == f"gamma: {parent.hparams['gamma']} → 0.5"
    assert dialog.form.fields["gamma"].label.text() == "gamma •"
    dialog.folder.setText(str(tmp_path / "logs/child"))
    submit(driver, dialog)
    row_in_state(driver, tmp_path / "logs/child", "finished")
    child = driver.workspace.current
    assert (child.parent.run_id, child.parent.step, child.hparams["gamma"]) == (parent.id, 64, 0.5)
    assert driver.workspace.roots == (tmp_path / "logs",)
    assert driver.workspace.cursor.moment is None
    assert driver.window.panels["curves"].is_shown


def test_an_unchanged_fork_repeats_its_parent(open_window, parent, tmp_path):
    driver = open_window(parent.path)
    dialog = open_form(driver, "checkpoint.fork")
    assert dialog.form.values["steps"] == 2 * 192
    dialog.reject()
    driver.workspace.cursor.choose(driver.workspace.current, parent.checkpoints[0])
    dialog = open_form(driver, "checkpoint.fork")
    dialog.folder.setText(str(tmp_path / "twin"))
    submit(driver, dialog)
    row_in_state(driver, tmp_path / "twin", "finished")
    assert final_weights(tmp_path / "twin") == final_weights(parent.path)


def test_pinning_follows_the_cursor(open_window, parent):
    driver = open_window(parent.path)
    action, (first, *_, last) = driver.shell.commands.action("checkpoint.pin"), parent.checkpoints
    driver.command("checkpoint.pin")
    assert is_pinned(last.file)
    assert action.isChecked()
    for checkpoint, pinned in (first, False), (last, True):
        driver.workspace.cursor.choose(driver.workspace.current, checkpoint)
        driver.settle()
        assert action.isChecked() == pinned
    driver.command("checkpoint.pin")
    assert not is_pinned(last.file)
    assert not action.isChecked()


def test_a_plugins_trainable_gets_a_process_and_its_fork_needs_a_yes(open_window, tmp_path):
    driver, folder = open_window(), tmp_path / "run"
    dialog = open_form(driver, "train.new")
    load_plugin(driver, dialog, tmp_path / "climbing.py", TRAINABLE)
    assert dialog.algo.currentText() == "Climber (climbing.py)"
    assert dialog.own_process.isChecked()
    assert not dialog.own_process.isEnabled()
    fill(driver, dialog, {"iterations": 2, "config": '{"legs": {"stride": 3}}'})
    dialog.folder.setText(str(folder))
    submit(driver, dialog)
    row_in_state(driver, folder, "finished")
    assert not driver.window.panels["training"].choices.own_process
    driver.wait_until(lambda: not driver.window.panels["training"].trainings.started_folders)
    driver.window.close()

    later, child = open_window(folder), tmp_path / "child"
    dialog = open_form(later, "checkpoint.fork")
    fill(later, dialog, {"config.legs.stride": 10})
    dialog.folder.setText(str(child))
    dialog.start_button.click()
    assert "climbing.py" in answer(later, "Cancel")
    later.settle()
    assert not later.window.panels["training"].trainings.started_folders
    assert not child.exists()
    dialog.start_button.click()
    answer(later, "Run it")
    row_in_state(later, child, "finished")
    later.wait_until(lambda: not later.window.panels["training"].trainings.started_folders)
    assert rs.load(child)[0].series["height"].values.tolist() == [16, 26]


def test_a_fork_is_named_by_what_it_changed(parent):
    run = parent
    for steps, changes, words in (256, {"lr": 0.002}, "lr=2e-3"), (320, {}, "continued"):
        checkpoint = run.checkpoints[-1]
        run = rs.fork(checkpoint, steps=steps, **changes)
        assert run.name == f"{words} from {checkpoint.step}"
        assert re.fullmatch(r"[\w-]+_from_\d+_\d{8}-\d{6}(_\d)?", run.path.name)


def test_the_tab_key_goes_through_the_form_from_top_to_bottom(open_window):
    driver = open_window()
    dialog = open_form(driver, "train.new")
    pick(dialog.algo, "dqn")
    driver.settle()
    stops = []
    for _ in range(40):
        stops.append(dialog.focusWidget())
        dialog.focusNextChild()
    stops = stops[: stops.index(dialog.network.layers)]
    heights = [stop.mapTo(dialog, stop.rect().center()).y() for stop in stops]
    assert dialog.form.fields["gamma"].editor in stops
    assert all(lower > upper - 5 for upper, lower in pairwise(heights))

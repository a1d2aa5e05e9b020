"""Starting and watching runs in the real window."""

from PySide6.QtWidgets import QMessageBox

from rollscope.core.training.jobs.job import train_job
from rollscope.gui.panels.training.launch_dialog import LaunchDialog
from support.training_settings import QUICK

ENV = QUICK["ppo"][0]
SMALL = QUICK["ppo"][1] | {"eval_every": 0, "max_episode_steps": 5}
ENDLESS = 10**9


def start(driver, folder, steps=ENDLESS, **settings):
    driver.window.panels["training"].trainings.start(train_job(ENV, "ppo", SMALL | settings, folder, steps=steps))


def row_in_state(driver, folder, state):
    """Waits for the row, and for the workspace to hold the run in the same state."""
    rows = driver.window.panels["training"].list.rows

    def has_arrived():
        training = rows[folder].training if folder in rows else None
        run = training and driver.workspace.runs.get(training.run_id)
        return run and training.state == run.status == state

    driver.wait_until(has_arrived)
    return rows[folder]


def shown_dialog(driver, kind=LaunchDialog):
    driver.wait_until(lambda: any(dialog.isVisible() for dialog in driver.window.findChildren(kind)))
    return driver.dialog(kind)


def open_form(driver, command_id):
    driver.command(command_id)
    return shown_dialog(driver)


def fill(driver, dialog, texts):
    for name, text in texts.items():
        dialog.form.reveal(name)
        driver.type(dialog.form.fields[name].editor, str(text))


def refusal(driver, dialog):
    driver.click(dialog.start_button)
    driver.wait_until(dialog.start_button.isEnabled)
    assert dialog.isVisible()
    return dialog.message.text()


def submit(driver, dialog):
    results = []
    dialog.finished.connect(results.append)
    dialog.start_button.click()
    driver.wait_until(lambda: results)
    driver.window.activateWindow()


def answer(driver, button_text):
    """Answers the question shown, and gives its text."""
    box = shown_dialog(driver, QMessageBox)
    text = box.text()
    next(button for button in box.buttons() if button.text().replace("&", "") == button_text).click()
    return text

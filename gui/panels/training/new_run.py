"""The form for a new run."""

from collections.abc import Callable
from functools import partial

from ....core.training.algorithms.registry import is_algorithm
from ....core.training.config.presets import make_config
from ....core.training.config.settings import RUN, Setting
from ....core.training.jobs.job import Job, train_job, trainable_job
from ....core.training.results import ITERATION
from ...forms.env_algo_fields import EnvAlgoFields
from ...forms.plugins import Plugins
from ...shell.context import Shell
from .launch_dialog import Choices, LaunchDialog
from .network_card import NetworkCard

_TRAINABLE_SETTINGS = {
    setting.name: setting
    for setting in (
        Setting("iterations", "int", 100, "Calls of step() to stop after; auto for no limit", RUN, True, low=1),
        Setting("checkpoint_frequency", "int", 10, "Iterations between checkpoints; 0 for only the last", RUN, low=0),
        Setting("config", "mapping", {}, 'Handed to setup(), such as {"lr": 1e-3}', RUN),
        Setting("stop", "mapping", {}, 'Also stop when a result reaches its value, such as {"score": 0.9}', RUN),
    )
}


class NewRunDialog(LaunchDialog):
    def __init__(self, shell: Shell, choices: Choices, plugins: Plugins) -> None:
        super().__init__(shell, choices, "New training run", "Start")
        self._plugins = plugins
        self.network = NetworkCard(shell)
        plugins.loaded.connect(self.network.cancel)
        self.subject = EnvAlgoFields(shell, self.form, plugins, choices.env, choices.algo, with_trainables=True)
        self.env, self.algo = self.subject.env, self.subject.algo
        self.arrange(self.subject, self.network)
        self.resize(960, 560)

        self.form.texts = dict(choices.texts)
        self.form.edited.connect(self._preview)
        self.subject.changed.connect(self._offer_settings)
        plugins.failed.connect(self.refuse)
        self._offer_settings()
        self.env.setFocus()

    def job_maker(self, out: str | None) -> Callable[[], Job]:
        files = list(self._plugins.files)
        trainable = self._plugins.trainables.get(self.algo.chosen)
        if trainable is None:
            return partial(train_job, self.subject.env_id, self.algo.chosen, self.form.changes, out, plugins=files)
        values = self.form.values
        stop = ({ITERATION: values["iterations"]} if values["iterations"] else {}) | values["stop"]
        frequency = values["checkpoint_frequency"]
        return partial(
            trainable_job, trainable, values["config"], stop, out, checkpoint_frequency=frequency, plugins=files
        )

    def remember(self) -> None:
        super().remember()
        self.choices.env, self.choices.algo = self.subject.env_id, self.algo.chosen
        self.choices.texts = {name: text for name, text in self.form.texts.items() if name in self.form.changes}

    def done(self, result: int) -> None:
        self.subject.cancel()
        self.network.cancel()
        super().done(result)

    def _offer_settings(self) -> None:
        has_algorithm = is_algorithm(self.algo.chosen)
        self.env.setEnabled(has_algorithm)
        self.require_process(not has_algorithm)
        if has_algorithm:
            self.subject.offer_settings()
        else:
            self.subject.preset_note.setText("")
            self.form.offer(_TRAINABLE_SETTINGS)

    def _preview(self) -> None:
        if not is_algorithm(self.algo.chosen):
            self.network.set_message(
                "Your own Trainable", "It makes its own environment and model, in a process of its own."
            )
        elif not self.subject.env_id:
            self.network.set_message("Network", "It depends on the environment: choose one.")
        else:
            env_id = self.subject.env_id
            self.network.describe(env_id, make_config(self.algo.chosen, env_id, self.form.changes, self.subject.kind))

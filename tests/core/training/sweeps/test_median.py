import math

from rollscope.core.recording.event_writer import EventWriter
from rollscope.core.training.progress_file import TrainingProgress
from rollscope.core.training.sweeps.median_stopping import MedianRule
from rollscope.core.training.sweeps.status import TrialView
from rollscope.core.training.sweeps.sweep_file import State
from support.sweeps import record_of


def test_a_trial_that_has_diverged_is_below_the_median(tmp_path):
    trials = []
    for trial, value in zip(record_of(seeds=4).plan.trials, (5, 5, 5, math.nan), strict=True):
        (folder := tmp_path / trial.name).mkdir()
        with EventWriter(folder) as writer:
            for step in range(1, 51):
                writer.add_scalar("episode/return", value, step)
        trials.append(TrialView(trial, folder, State.RUNNING, TrainingProgress(50)))
    assert MedianRule(100).verdicts(trials) == {"seed3": "near step 50 its return was not finite, and the median 5"}

"""The search as a Trainable, which gives it curves, checkpoints, pause, resume and fork."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..formats.rollscope.layout import MODEL_FILE
from ..runs import StepUnit
from ..training.algorithms.state_files import read_state, read_weights, write_state, write_weights
from ..training.checkpoints.replay_files import TRAINER_FILE
from ..training.trainable import BuiltInTrainable
from .config import DIGEST, NAME, SETTINGS, SearchConfig
from .datasets.store import find_dataset
from .search.mcts import Search
from .search.reports import Report, Reports, append_report

BRANCHES_REPORTED = 250


class IndexSearch(BuiltInTrainable):
    step_unit = StepUnit.ITERATION
    stop_grace_s = 0.3
    saves_within_a_step = True

    def setup(self, config: dict[str, Any]) -> None:
        self._dataset = find_dataset(config[DIGEST], config[NAME])
        self.search = Search(self._dataset, SearchConfig.saved(config), self.heartbeat)

    def step(self) -> dict[str, Any]:
        search = self.search
        began, scored_before = time.thread_time(), search.scorer.scored
        loss = search.iterate()
        scored, best = search.scorer.scored, search.ranking.best
        if folder := self.reporter.folder:
            outline = search.tree.outline(BRANCHES_REPORTED)
            append_report(folder, Report(search.iteration, scored, best, search.ranking.baselines, outline))
        # Not among the results, which repeat exactly. Processor time leaves out pauses.
        if seconds := time.thread_time() - began:
            self.reporter.log_scalar(
                "search/expressions_per_second", (scored - scored_before) / seconds, search.iteration
            )
        return {
            "best/score": best[0].score,
            "best/auc_set_aside": best[0].auc_set_aside,
            "loss/policy": loss,
            "search/buffer_size": len(search.buffer.entries),
            "search/expressions": scored,
        }

    def save_checkpoint(self, checkpoint_dir: Path) -> None:
        write_weights(checkpoint_dir / MODEL_FILE, self.search.policy)
        state = {"config": asdict(self.search.config), DIGEST: self._dataset.digest, "search": self.search.state()}
        write_state(checkpoint_dir / TRAINER_FILE, state)

    def load_checkpoint(self, checkpoint: Path) -> None:
        Reports(checkpoint.parent).read()  # refuses those of a newer release, which a resume would add to
        state, config = read_state(checkpoint / TRAINER_FILE), self.search.config
        if state[DIGEST] != self._dataset.digest:
            raise InputError("a fork cannot change the dataset: start a new search")
        before = SearchConfig.saved(state["config"])
        for name, setting in SETTINGS.items():
            if setting.shapes_weights and getattr(before, name) != getattr(config, name):
                raise InputError(f"a fork cannot change {name}, on which all found so far depends: start a new search")
        self.search.policy.load_state_dict(read_weights(checkpoint / MODEL_FILE))
        self.search.restore(state["search"], keep_seed=before.seed != config.seed)

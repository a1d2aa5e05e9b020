"""The one run loop: it steps any Trainable, logs what it returns, saves checkpoints, and ends as it should."""

import errno
import logging
import math
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError, describe
from ..base.followed_folder import FolderLostError
from ..base.installing import torch_advice
from ..base.progress import Progress
from ..formats.rollscope.checkpoint_file import CheckpointRecord, read_checkpoint_file
from ..formats.rollscope.recipe import SB3_FORK, CodeName
from ..recording.run_folder import RunWriter, check_new_folder, library_versions
from ..recording.run_lock import RunLock
from ..runs import Status, StepUnit
from .algorithms.registry import is_algorithm
from .checkpoints.store import CheckpointStore, mark_forked, newest_checkpoint
from .control import StepAbandoned, clear_requests
from .jobs.job import Job
from .jobs.trust import check_allowed, find_code, load_code
from .mirrors import check_mirrors
from .progress_file import ProgressWriter
from .registry import built_in_trainable
from .reporter import RunFailedError
from .results import COUNTERS, DONE, SCORE, SECONDS, STEP_KEYS, TIMESTEPS, first_nan_loss, meets
from .run_reporter import RunReporter
from .trainable import JOB, MODEL_STEP, PARENT_ENV, BuiltInTrainable, Trainable
from .trial import Trial

STOP_GRACE_S = 5.0
"""How long a step may go on after a request to stop, before its next heartbeat abandons it."""

LONG_STEP_S = 5.0
"""A step that takes longer is followed by a checkpoint, so that a stop need not wait for the next step's end."""

CHECKPOINT_EVERY_S = 300.0
LEAST_WORK_PER_SAVE = 20
"""Where saving is slow, checkpoints by time are rarer, and take a twentieth of the time at most."""

log = logging.getLogger(__name__)


def execute(job: Job, stop_switch: threading.Event, progress: Progress | None = None) -> Status:
    """Does a job on this thread, until it has finished or is stopped.

    An `InputError` means that it was refused and nothing was written. A `RunFailedError` means that it failed.
    """
    with ExitStack() as held:
        lock = held.enter_context(RunLock(job.folder)) if job.resumes else None
        if lock:
            clear_requests(job.folder)
        else:
            check_new_folder(job.folder)
        check_mirrors(job.mirrors)
        own_checkpoint = newest_checkpoint(job.folder) if lock else None
        source = own_checkpoint or (Path(job.recipe.restore) if job.recipe.restore else None)
        is_zip = source is not None and source.is_file()  # of Stable-Baselines3, which has no record
        saved = read_checkpoint_file(source) if source and not is_zip else None
        reporter = RunReporter(job.folder, stop_switch, job.note_move)
        try:
            trainable_class, config = _code_of(job)
            if saved and not own_checkpoint and is_algorithm(job.recipe.trainable):
                config[PARENT_ENV] = saved.recipe.env_function or saved.recipe.config.get("env")
            held.enter_context(_torch_threads(job.recipe.torch_threads))
            trial = held.enter_context(Trial(trainable_class, config, reporter, reporter.control.clock))
            if source:
                trial.restore(source, saved.result if saved else {TIMESTEPS: config[MODEL_STEP]})
        except InputError:
            raise
        except Exception as crash:
            if advice := torch_advice(crash):
                raise InputError(advice) from crash
            # A run that cannot be resumed stays as it was.
            failed = None if lock else _new_writer(job)
            if failed:
                reporter.attach(failed, job.mirrors)
            raise _failure(job, crash, reporter, failed) from crash

        first_superseded_step = saved.step + 1 if saved and own_checkpoint else 0
        if lock:
            sizes = saved.log_sizes if saved and own_checkpoint else {}
            writer = RunWriter.rewind(lock, sizes, first_superseded_step, job.provenance())
        else:
            writer = _new_writer(job)
        if saved and not (own_checkpoint and saved.recipe.stop == job.recipe.stop):
            trial.go_on()
        try:
            if source and not own_checkpoint:
                mark_forked(source)
            if job.hold:
                job.hold.release()
            reporter.attach(writer, job.mirrors)
            if lock:
                reporter.restart_mirrors(first_superseded_step)
            status = Status.STOPPED
            with suppress(StepAbandoned):
                status = _Loop(job, trial, reporter, writer, progress, saved, is_saved=bool(own_checkpoint)).run()
            writer.check()
            clear_requests(writer.folder)
            job.note_move(writer.folder)
            reporter.close_mirrors(KeyboardInterrupt() if status is Status.STOPPED else None)
        except KeyboardInterrupt as interrupt:
            try:
                reporter.close_mirrors(interrupt)
            finally:
                writer.close(Status.STOPPED)
            raise
        except BaseException as crash:  # a `sys.exit()` in an environment too
            raise _failure(job, crash, reporter, writer) from crash
        writer.close(status)
        return status


class _Loop:
    def __init__(
        self,
        job: Job,
        trial: Trial,
        reporter: RunReporter,
        writer: RunWriter,
        progress: Progress | None,
        origin: CheckpointRecord | None,
        is_saved: bool,
    ) -> None:
        self._job, self._trial, self._reporter, self._writer, self._progress = job, trial, reporter, writer, progress
        self._built_in = trial.trainable if isinstance(trial.trainable, BuiltInTrainable) else None
        free_space = self._built_in.free_space if self._built_in else None
        self._store = CheckpointStore(writer.place, job.recipe.keep_checkpoints, free_space)
        self._progress_writer = ProgressWriter(writer.place, job.recipe.stop, trial.result)
        self._unit = self._built_in.step_unit if self._built_in else origin.step_unit if origin else None
        self._is_saved = is_saved and not (origin and origin.timed)
        """Whether the run's newest checkpoint holds the present state, and is one that stays."""
        self._can_go_back = bool(origin) or not trial.iteration
        """Whether a resume would begin at the present state, so that abandoning the next step loses only that step."""
        self._may_save_from = reporter.control.clock()
        self._save_by = reporter.control.clock() + CHECKPOINT_EVERY_S
        if is_saved and origin and origin.timed:
            reporter.score = origin.score

    def run(self) -> Status:
        self._writer.update(recipe=self._job.recipe, step_unit=self._unit)
        self._store.prune()
        for name, now in library_versions().items():
            if (then := self._writer.record.versions.get(name, now)) != now:
                self._reporter.note(f"it began with {name} {then} and went on with {now}, so it may not repeat exactly")
        if self._reporter.evaluation_pending:
            self._finish()
            self._is_saved = False
            self._save()
        clock = self._reporter.control.clock
        while not self._is_finished() and not self._must_stop():
            began = clock()
            try:
                self._step()
            except StepAbandoned:
                if not (self._built_in and self._built_in.saves_within_a_step):
                    raise
                break
            if self._is_finished():
                self._finish()
            elif self._is_checkpoint_due():
                self._save()
            elif clock() >= (self._may_save_from if clock() - began > LONG_STEP_S else self._save_by):
                self._save_by_time()
        if self._trial.iteration:
            self._save()
            self._progress_writer.note(self._trial.result, self._step_key, last=True)
        return Status.FINISHED if self._is_finished() and not self._reporter.evaluation_pending else Status.STOPPED

    @property
    def _step_key(self) -> str:
        return STEP_KEYS[self._unit or StepUnit.ITERATION]

    @property
    def _position(self) -> int:
        return int(self._trial.result.get(self._step_key, 0))

    def _is_finished(self) -> bool:
        return bool(self._trial.result.get(DONE)) or meets(self._trial.result, self._job.recipe.stop)

    def _must_stop(self) -> bool:
        self._reporter.heartbeat()
        return self._reporter.control.stopping_for_s is not None

    def _is_checkpoint_due(self) -> bool:
        frequency = self._job.recipe.checkpoint_frequency
        return self._reporter.checkpoint_wanted or bool(frequency and self._trial.iteration % frequency == 0)

    def _step(self) -> None:
        self._is_saved = False
        grace_s = self._built_in.stop_grace_s if self._built_in else STOP_GRACE_S
        self._reporter.stop_grace_s = min(grace_s, STOP_GRACE_S) if self._can_go_back else grace_s
        self._can_go_back = False
        self._trial.step()
        self._reporter.stop_grace_s = math.inf
        result = self._trial.result
        if self._unit is None:
            self._learn_from_first_result()
        unlogged = (DONE, *COUNTERS) if self._built_in else (DONE, SECONDS)
        for tag, value in result.items():
            if tag not in unlogged:
                self._reporter.log_scalar(tag, value, self._position)
        self._reporter.flush()
        if loss := first_nan_loss(result):
            raise RunFailedError(f"{loss} became NaN at step {self._position:,}")
        if SCORE in result:
            self._reporter.report_score(result[SCORE])
        self._progress_writer.note(result, self._step_key)
        if self._progress:
            self._progress.report(self._position, self._job.recipe.stop.get(self._step_key, 0))

    def _learn_from_first_result(self) -> None:
        result, stop = self._trial.result, self._job.recipe.stop
        self._unit = StepUnit.ENV_STEP if TIMESTEPS in result else StepUnit.ITERATION
        self._writer.update(step_unit=self._unit)
        if stop and stop.keys().isdisjoint(result):
            log.warning("The run may never stop: its first result has %s, but no %s", list(result), list(stop))

    def _finish(self) -> None:
        if self._built_in:
            self._built_in.finish()

    def _save(self) -> None:
        if not self._is_saved:
            # One that lacks its evaluation's score gives way to the one that follows that evaluation.
            self._write_checkpoint(timed=self._reporter.evaluation_pending)
            self._is_saved, self._reporter.checkpoint_wanted, self._reporter.score = True, False, None

    def _save_by_time(self) -> None:
        """Nobody asked for it, so it changes nothing else, and its failure does not fail the run."""
        if type(self._trial.trainable).save_checkpoint is Trainable.save_checkpoint:
            return  # a resume would go on from a checkpoint that holds no state
        try:
            self._write_checkpoint(timed=True)
        except FolderLostError:
            raise
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else describe(error)
            self._reporter.note(f"a checkpoint by time could not be saved: {cause}")

    def _write_checkpoint(self, timed: bool) -> None:
        clock = self._reporter.control.clock
        began = clock()
        record = CheckpointRecord(
            run_id=self._writer.record.id,
            step=self._position,
            step_unit=self._unit or StepUnit.ITERATION,
            saved_at=time.time(),
            score=self._reporter.score,
            result=self._trial.result,
            log_sizes=self._writer.log_sizes(),
            timed=timed,
            recipe=self._job.recipe,
        )
        try:
            with self._reporter.control.saving():
                self._store.save(self._trial.save, record)
            self._can_go_back = True
        finally:
            self._may_save_from = clock() + LEAST_WORK_PER_SAVE * (clock() - began)
            self._save_by = max(clock() + CHECKPOINT_EVERY_S, self._may_save_from)


def _code_of(job: Job) -> tuple[type[Trainable], dict[str, Any]]:
    recipe = job.recipe
    plugins = load_code(job.stored_code, job.consent)
    config = dict(recipe.config if job.config is None else job.config)
    if recipe.env_function:
        config["env"] = job.env_function or find_code(recipe.env_function, plugins, job.consent)
    if recipe.trainable == SB3_FORK:
        config[JOB] = job
    if isinstance(recipe.trainable, CodeName):
        found = job.trainable or find_code(recipe.trainable, plugins, job.consent)
        if isinstance(found, type) and issubclass(found, BuiltInTrainable):  # its settings can name code too
            check_allowed(replace(job.stored_code, trainable=""), job.consent)
        return found, config
    return built_in_trainable(recipe.trainable), config


def _new_writer(job: Job) -> RunWriter:
    recipe = job.recipe
    hparams = recipe.config | ({"env": recipe.env_function.name} if recipe.env_function else {})
    return RunWriter.create(job.folder, hparams=hparams, recipe=recipe, parent=job.parent, provenance=job.provenance())


def _failure(job: Job, crash: BaseException, reporter: RunReporter, writer: RunWriter | None) -> RunFailedError:
    """Records the crash in the run and its mirrors, and gives the error to raise."""
    folder = None
    if writer:
        try:
            job.note_move(writer.folder)
            writer.check()
            folder = writer.folder
        except FolderLostError as loss:  # whichever write met it first
            crash = RunFailedError(str(loss))
    is_disk_full = isinstance(crash, OSError) and crash.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if is_disk_full or isinstance(crash, RunFailedError):
        cause = f"the disk is full ({describe(crash)})" if is_disk_full else str(crash)
        if writer and folder:
            cause = cause.replace(str(writer.place.for_writing), str(folder))
        last_good = newest_checkpoint(folder) if folder else None
        error = RunFailedError(
            f"{cause.rstrip('.')}; the last good checkpoint is {last_good.name}" if last_good else cause
        )
    else:
        error = RunFailedError(describe(crash))
        error.details = "".join(traceback.format_exception(crash))
    if writer:
        try:
            reporter.close_mirrors(crash)
        finally:
            with suppress(OSError):
                writer.close(Status.FAILED, error.details or str(error))
    return error


@contextmanager
def _torch_threads(count: int | None) -> Iterator[None]:
    """Sums come out differently with another number of threads. torch keeps that number for each thread."""
    if count is None:
        yield
        return
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)

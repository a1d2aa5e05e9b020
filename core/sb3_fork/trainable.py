"""A Stable-Baselines3 model as a Trainable."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import CallbackList, EvalCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.vec_env import VecEnv, VecTransposeImage, is_vecenv_wrapped, unwrap_vec_normalize

from ..base.errors import InputError
from ..base.plugins import loaded_modules
from ..envs.making import Env
from ..envs.recorder.wrapper import EpisodeRecorder
from ..formats.rollscope.checkpoint_file import read_checkpoint_file
from ..formats.rollscope.layout import sb3_model_name
from ..policies.sb3.agent import Sb3Agent
from ..policies.sb3.loader import Sb3Loader
from ..policies.sb3.pairing import normalizer_beside
from ..policies.sb3.state import ModelState
from ..training.config.devices import find_device
from ..training.config.settings import AUTO
from ..training.jobs.job import Job
from ..training.reporter import Reporter, RunFailedError
from ..training.results import TIMESTEPS
from ..training.trainable import JOB, MODEL_STEP, BuiltInTrainable
from .config import EPISODE_TAGS, HORIZON, MODEL, NEW_WEIGHTS, NONE, changes_from, stretched
from .environment import Infos, make_vector
from .model import load_buffer, load_model, optimizers_of, start_over
from .origin import in_words_of_a_fork
from .replay_buffer import buffer_beside

RECORDED_FOLDER = "recorded"


class _CurveWriter(KVWriter):  # type: ignore[misc]
    """Takes what TensorBoard would, so that the curves have the parent's tags."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        for tag, value in key_values.items():
            if isinstance(value, Real) and "tensorboard" not in key_excluded[tag]:
                self._reporter.log_scalar(tag, float(value), step)
                if "loss" in tag and math.isnan(value):
                    raise RunFailedError(f"{tag} became NaN at step {step:,}")

    def close(self) -> None:
        pass


class Sb3Trainable(BuiltInTrainable):
    """It always begins from a checkpoint, so `load_checkpoint` builds it."""

    def setup(self, config: dict[str, Any]) -> None:
        self._opened = ExitStack()
        self._job: Job = config[JOB]
        self._end = int(self._job.recipe.stop[TIMESTEPS])

    def load_checkpoint(self, checkpoint: Path) -> None:
        config, is_own = self.config, not checkpoint.is_file()
        file = Path(checkpoint / sb3_model_name(read_checkpoint_file(checkpoint).step) if is_own else checkpoint)
        saved = ModelState.read(file)
        changes = stretched(saved, self._end)
        starts_over = file == Path(config[MODEL]) and config.get(NEW_WEIGHTS)
        if file == Path(config[MODEL]):
            if saved.step != config[MODEL_STEP] and not starts_over:
                raise InputError(f"{file} has been overwritten since, and is now at step {saved.step}: fork it anew")
            changes |= changes_from(saved, config)
            choices = (config.get(key, NONE) for key in ("normalizer", "replay_buffer"))
            normalizer, buffer = (None if choice in (NONE, AUTO) else Path(choice) for choice in choices)
            self._check_environment(file, normalizer)
        else:
            normalizer = None if config["normalizer"] in (NONE, AUTO) else normalizer_beside(file)
            buffer = buffer_beside(file) if saved.is_off_policy else None
            self.reporter.report_inexact_restore("Stable-Baselines3 saves neither generators nor episodes under way")
        env = self._vector(normalizer, evaluates=False)
        self.model = load_model(saved, env, changes, changes.pop(HORIZON), find_device(config["device"]))
        if starts_over:
            start_over(self.model)
        if buffer:
            load_buffer(self.model, buffer)
        self.model.set_logger(Logger(None, [_CurveWriter(self.reporter)]))
        for optimizer in optimizers_of(self.model):
            optimizer.register_step_post_hook(lambda *_: self.heartbeat())
        self._steps = self.model.num_timesteps
        self._callback = CallbackList([self._evaluation(normalizer)] if config["eval_every"] else [])
        self._callback.init_callback(self.model)

    def step(self) -> dict[str, Any]:
        before = self._steps = self.model.num_timesteps
        self.model.learn_one_round(self._callback)
        now, every = self.model.num_timesteps, self.config["checkpoint_every"]
        if (every and now // every > before // every) or now >= self._end:
            self.reporter.ask_for_checkpoint()
            if returns := [episode["r"] for episode in self.model.ep_info_buffer]:
                self.reporter.report_score(float(np.mean(returns)))
        return {TIMESTEPS: now}

    def save_checkpoint(self, checkpoint_dir: Path) -> None:
        """Under the names that `CheckpointCallback` gives."""
        model = self.model
        if not all(weights.isfinite().all() for weights in model.policy.parameters()):
            raise RunFailedError(f"its weights are no longer finite at step {model.num_timesteps:,}")
        model.save(file := Path(checkpoint_dir, sb3_model_name(model.num_timesteps)))
        if normalizer := model.get_vec_normalize_env():
            normalizer.save(normalizer_beside(file))
        if hasattr(model, "replay_buffer"):
            model.save_replay_buffer(buffer_beside(file))

    def free_space(self, expendable: Sequence[Path]) -> None:
        left = self.config.get("replay_disk_gb", math.inf) * 1e9
        for file in (file for folder in reversed(expendable) for file in folder.glob("*_replay_buffer_*.pkl")):
            with suppress(OSError):
                if (left := left - file.stat().st_size) < 0:
                    file.unlink()

    def cleanup(self) -> None:
        self._opened.close()

    def _check_environment(self, file: Path, normalizer: Path | None) -> None:
        """As for playing it: its spaces, and the traces that the zip keeps of wrappers and a normaliser."""
        config, function = self.config, self.config["env"] if callable(self.config["env"]) else None
        name = getattr(function, "__name__", "its environment") if function else config["env"]
        saved = Sb3Loader().survey(file, None, name).with_wrappers([config["wrappers"]], typed=True)
        saved = replace(saved, env=name, env_kwargs=config["env_kwargs"], recipe=None, allows_inexact=config["inexact"])
        if normalizer != saved.normalizer_file or config["normalizer"] == NONE:
            saved = saved.with_normalizer(normalizer)
        try:
            agent = Sb3Agent(saved, loaded_modules())
            agent.env_function = function
            agent.make_env().close()
        except InputError as refusal:
            raise InputError(in_words_of_a_fork(str(refusal))) from refusal
        for warning in dict.fromkeys([*self._job.warnings, *map(in_words_of_a_fork, agent.warnings)]):
            self.reporter.note(warning)

    def _vector(self, normalizer: Path | None, *, evaluates: bool) -> VecEnv:
        def record(env: Env) -> Any:
            folder = self._job.folder / RECORDED_FOLDER
            return EpisodeRecorder(env, folder, evaluation=evaluates) if self.config["keep_episodes"] else env

        count, on_step = (1, self._take_evaluation_step) if evaluates else (self.config["n_envs"], self._take_step)
        env = make_vector(self.config, count, normalizer, loaded_modules(), on_step, record)
        return self._opened.enter_context(closing(env))

    def _evaluation(self, normalizer: Path | None) -> EvalCallback:
        model, env = self.model, self._vector(normalizer, evaluates=True)
        if frozen := unwrap_vec_normalize(env):
            frozen.training = frozen.norm_reward = False
        if is_vecenv_wrapped(model.get_env(), VecTransposeImage) and not is_vecenv_wrapped(env, VecTransposeImage):
            env = VecTransposeImage(env)
        env.seed(model.seed)
        is_masked = self.config["algo"] == "MaskablePPO"
        kind = resolve_name("sb3_contrib.common.maskable.callbacks:MaskableEvalCallback") if is_masked else EvalCallback
        frequency = max(1, self.config["eval_every"] // model.n_envs)
        callback: EvalCallback = kind(env, n_eval_episodes=self.config["eval_episodes"], eval_freq=frequency, verbose=0)
        callback.n_calls = model.num_timesteps // model.n_envs
        return callback

    def _take_step(self, infos: Infos) -> None:
        self._steps += len(infos)
        for episode in (info["episode"] for info in infos if "episode" in info):
            for tag, key in zip(EPISODE_TAGS[self.config["episode_tags"]], ("r", "l"), strict=True):
                self.reporter.log_scalar(tag, float(episode[key]), self._steps)
        self.heartbeat()

    def _take_evaluation_step(self, infos: Infos) -> None:
        self.heartbeat()

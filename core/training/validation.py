"""Checks that a Trainable's checkpoints hold all of its state."""

import copy
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..formats.rollscope.layout import MODEL_FILE
from ..runs.hparams import flatten
from .jobs.job import check_trainable
from .trainable import Trainable
from .trial import Trial

STEPS_BEFORE = 3
STEPS_AFTER = 3


def validate_save_restore(trainable: type[Trainable], config: Mapping[str, object] | None = None) -> bool:
    """Checks that a `Trainable` goes on from a checkpoint exactly as it would have without one, and returns True.

    The restored copy is made once the original is through, as after a crash. State that they would share, such as a
    global random generator, must therefore be in the checkpoint too. Weights in `model.safetensors` are also compared.

    :param trainable: The class, not an instance.
    :param config: Handed to the `setup` of both.
    :raises AssertionError: If the copy's next results differ from the original's. It names the first that does.
    """
    check_trainable(trainable, config)
    with TemporaryDirectory() as scratch:
        saved = Path(scratch, "saved")
        saved.mkdir()
        with Trial(trainable, config or {}) as original:
            for _ in range(STEPS_BEFORE):
                original.step()
            original.save(saved)
            counters = original.result
            expected = _what_follows(original, Path(scratch, "original"))
        with Trial(trainable, config or {}) as restored:
            restored.restore(saved, counters)
            actual = _what_follows(restored, Path(scratch, "restored"))

    for moment in expected:
        for key in expected[moment] | actual[moment]:
            first, second = expected[moment].get(key), actual[moment].get(key)
            if not _same(first, second):
                raise AssertionError(
                    f"{trainable.__name__} does not restore all of its state: {moment}, "
                    f"{key!r} is {first!r} in the original but {second!r} in the restored copy"
                )
    return True


def _what_follows(trial: Trial, folder: Path) -> dict[str, dict[str, Any]]:
    seen = {}
    for _ in range(STEPS_AFTER):
        returned = {key: _snapshot(value) for key, value in flatten(trial.step(), "/").items()}
        seen[f"in iteration {trial.iteration}"] = returned
    folder.mkdir()
    trial.save(folder)
    seen["in the weights that follow"] = _weights(folder / MODEL_FILE)
    return seen


def _weights(file: Path) -> dict[str, Any]:
    if not file.exists():
        return {}
    from safetensors.torch import load

    return {name: _snapshot(tensor) for name, tensor in load(file.read_bytes()).items()}


def _snapshot(value: object) -> Any:
    """A copy that later steps leave alone."""
    if hasattr(value, "detach"):
        return value.detach().cpu().double().numpy().copy()
    return copy.deepcopy(value)


def _same(first: object, second: object) -> bool:
    try:
        np.testing.assert_equal(first, second)
    except AssertionError:
        return False
    return True

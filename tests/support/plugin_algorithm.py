"""The docs' example algorithm as a plugin file, in a process that seems not to have loaded any."""

from pathlib import Path

from rollscope.core.base import plugins
from rollscope.core.training.algorithms import registry

SOURCE = (Path(__file__).parents[2] / "docs/examples/rollscope-lab/rollscope_lab/reinforce.py").read_text()
QUICK = {"hidden": [8], "n_envs": 2, "batch_size": 32, "eval_every": 0, "eval_episodes": 1, "checkpoint_every": 64}


def forget_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "_loaded", {})
    monkeypatch.setattr(registry, "_selected", {})


def write_plugin(file, *replacements):
    """Each time that it runs, it leaves a file beside itself with the suffix ".ran"."""
    source = SOURCE
    for old, new in replacements:
        assert old in source
        source = source.replace(old, new)
    file.write_text(f"{source}\nopen({str(file.with_suffix('.ran'))!r}, 'w').close()\n")
    return file

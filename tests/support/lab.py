"""The manual's example package, and logs in its format."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "docs/examples/rollscope-lab"
LAB_READER = PACKAGE / "rollscope_lab/logs.py"


def lab_run(folder, returns):
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f"{1000 * number} episode/return {value}\n" for number, value in enumerate(returns, 1)]
    (log := folder / "train.lab").write_text("".join(["set env_id CartPole-v1\n", *lines]))
    return log

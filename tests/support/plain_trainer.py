"""Someone else's trainer: flags in, a table of returns out. It knows nothing of Rollscope."""

import argparse
import json
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--resume")
parser.add_argument("--log-dir", type=Path, required=True)
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--note", default="")
parser.add_argument("--first-step", type=int, default=0)
parser.add_argument("--then", choices=["end", "crash", "wait"], default="end")
flags = parser.parse_args()

print(json.dumps({"arguments": sys.argv[1:], "folder": str(Path.cwd())}))
flags.log_dir.mkdir(parents=True, exist_ok=True)
rows = "".join(f"{flags.first_step + step},{step * flags.lr}\n" for step in range(100, 1100, 100))
try:
    (flags.log_dir / "progress.csv").write_text(f"time/total_timesteps,rollout/ep_rew_mean\n{rows}")
    if flags.then == "crash":
        raise RuntimeError("the loss is not finite")
    time.sleep(60 * (flags.then == "wait"))
except KeyboardInterrupt:
    print("saved before stopping")

"""A project as CleanRL leaves it: 200 runs of 60 tags, with media in some, and a few that died or still train.

python -m logs.project FOLDER [--live SECONDS]     # from benchmarks/
"""

import argparse
import io
import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event

from rollscope.core.formats.tensorboard.records import framed

RETURNS = {"Hopper-v4": (20, 3200), "HalfCheetah-v4": (-300, 9500), "Pendulum-v1": (-1500, -150)}
"""At the start, and at best."""
ALGORITHMS = {"ppo_continuous_action": 0.6, "sac_continuous_action": 1.0, "td3_continuous_action": 0.85}
LEARNING_RATES = {0.0001: 0.75, 0.0003: 1.0, 0.001: 0.6}
"""Each with the share of the best return that it reaches."""
LOSSES = ("value_loss", "policy_loss", "entropy", "old_approx_kl", "approx_kl", "clipfrac", "explained_variance")
LAYERS = [f"{network}.{layer}" for network in ("actor", "critic") for layer in (0, 2, 4)]
UPDATE_TAGS = (
    *(f"losses/{name}" for name in LOSSES),
    *(
        f"{kind}/{layer}.{part}"
        for kind in ("grad_norm", "weight_norm")
        for layer in LAYERS
        for part in ("weight", "bias")
    ),
    *(f"observations/{kind}_{number}" for kind in ("mean", "std") for number in range(8)),
    *(f"actions/{kind}_{number}" for kind in ("mean", "std", "saturation") for number in range(3)),
)
"""With the four under charts/, 60."""
TOTAL_STEPS, UPDATES, STEPS_A_SECOND = 1_000_000, 100, 400
STEPS_AN_UPDATE = TOTAL_STEPS // UPDATES
LIVE_RUNS = 6


@dataclass
class Plan:
    env: str
    algorithm: str
    learning_rate: float
    seed: int
    started_at: float
    updates: int = UPDATES
    has_media: bool = False
    diverges: bool = False

    def file(self, folder: Path) -> Path:
        name = f"{self.env}__{self.algorithm}__{self.seed}__{int(self.started_at)}"
        return folder / "runs" / name / f"events.out.tfevents.{int(self.started_at)}.host.1.0"


def write_project(folder: Path, runs=200, live_s=0):
    """The last runs are half done as of now, and go on for `live_s` seconds. Every 23rd died, some of a NaN."""
    now, going_on = time.time(), []
    settings = (
        (*each, seed) for seed in itertools.count(1) for each in itertools.product(RETURNS, ALGORITHMS, LEARNING_RATES)
    )
    for number, setting in enumerate(itertools.islice(settings, runs)):
        plan = Plan(*setting, started_at=now - (runs - number) * 3011, has_media=setting[-1] <= 2)
        if is_live := number >= runs - LIVE_RUNS:
            plan.updates = 30 + 5 * (runs - number)
            plan.started_at = now - plan.updates * STEPS_AN_UPDATE / STEPS_A_SECOND
        elif number % 23 == 22:
            plan.updates, plan.diverges = 15 + number % 50, number % 2 == 0
        file, updates = plan.file(folder), _updates(plan, np.random.default_rng(number))
        file.parent.mkdir(parents=True)
        file.write_bytes(_header(plan) + b"".join(itertools.islice(updates, plan.updates)))
        os.utime(file, (_time(plan, plan.updates * STEPS_AN_UPDATE),) * 2)
        os.utime(file.parent, (plan.started_at,) * 2)
        going_on += [(file, updates)] * is_live
    while time.time() < now + live_s:
        time.sleep(min(STEPS_AN_UPDATE / STEPS_A_SECOND, live_s))
        for file, updates in going_on:
            with file.open("ab") as opened:
                opened.write(next(updates))


def _time(plan, step):
    return plan.started_at + step / STEPS_A_SECOND


def _event(plan, step, tag, **value):
    summary = {"value": [{"tag": tag, **value}]}
    return framed(Event(wall_time=_time(plan, step), step=step, summary=summary).SerializeToString())


def _text(plan, step, tag, text):
    tensor = {"dtype": "DT_STRING", "tensor_shape": {"dim": [{"size": 1}]}, "string_val": [text.encode()]}
    return _event(plan, step, f"{tag}/text_summary", tensor=tensor, metadata={"plugin_data": {"plugin_name": "text"}})


def _header(plan):
    config = {"exp_name": plan.algorithm, "seed": plan.seed, "torch_deterministic": True, "cuda": True, "track": False}
    config |= {"env_id": plan.env, "total_timesteps": TOTAL_STEPS, "learning_rate": plan.learning_rate, "gamma": 0.99}
    config |= {"num_steps": 2048, "clip_coef": 0.2} if "ppo" in plan.algorithm else {"tau": 0.005, "batch_size": 256}
    table = "|param|value|\n|-|-|\n" + "\n".join(f"|{key}|{value}|" for key, value in config.items())
    version = framed(Event(wall_time=plan.started_at, file_version="brain.Event:2").SerializeToString())
    return version + _text(plan, 0, "hyperparameters", table)


def _updates(plan, random) -> Iterator[bytes]:
    """The records of each update: episodes that end at random steps, and then the update's own."""
    first, best = RETURNS[plan.env]
    gain = (best - first) * ALGORITHMS[plan.algorithm] * LEARNING_RATES[plan.learning_rate] * random.uniform(0.8, 1)
    scales, slopes = 10 ** random.normal(np.sin(range(len(UPDATE_TAGS))), 0.1), 3 * np.cos(range(len(UPDATE_TAGS)))
    pace, step = random.uniform(3, 6) * (plan.learning_rate / 0.0003) ** 0.4, 0
    for update in itertools.count(1):
        end, scalars = update * STEPS_AN_UPDATE, []
        while step + (length := int(random.integers(600, 1000))) < end:
            step += length
            value = first + gain * (1 - np.exp(-pace * step / TOTAL_STEPS)) * random.normal(0.95, 0.08)
            scalars += [(step, "charts/episodic_return", value), (step, "charts/episodic_length", length)]
        step, done = end, min(end / TOTAL_STEPS, 1)
        values = dict(
            zip(UPDATE_TAGS, scales * np.exp(slopes * done + random.normal(0, 0.12, len(scales))), strict=True)
        )
        values |= {"losses/explained_variance": 0.95 - np.exp(-8 * done), "losses/entropy": 4.2 - 3 * done}
        values |= {"losses/approx_kl": random.gamma(4, 0.003), "losses/clipfrac": random.beta(4, 20)}
        values |= {
            "charts/learning_rate": plan.learning_rate * (1 - done),
            "charts/SPS": random.normal(STEPS_A_SECOND, 6),
        }
        if plan.diverges and update > plan.updates - 3:
            values |= {"losses/value_loss": np.nan, "losses/policy_loss": np.nan}
        scalars += [(end, tag, value) for tag, value in values.items()]
        records = [_event(plan, at, tag, simple_value=value) for at, tag, value in scalars]
        yield b"".join([*records, *(_media(plan, end, done, random) if plan.has_media and update % 10 == 0 else ())])


def _media(plan, step, done, random):
    rows, columns = np.mgrid[-1:1:64j, -1:1:96j]
    for tag in "value_map", "visits":
        field = np.exp(-((columns - random.normal(done - 0.5, 0.2)) ** 2 + rows**2) * (1 + 6 * done))
        picture = io.BytesIO()
        Image.fromarray((field[..., None] ** [1, 2, 0.3] * 255).astype(np.uint8)).save(picture, "PNG")
        image = {"height": 64, "width": 96, "colorspace": 3, "encoded_image_string": picture.getvalue()}
        yield _event(plan, step, f"images/{tag}", image=image)
    for tag in "weights/actor.0", "advantages":
        counts, edges = np.histogram(random.normal(done, 0.3 + done, 2000), 30)
        histogram = {"min": edges[0], "max": edges[-1], "num": 2000, "bucket_limit": edges[1:], "bucket": counts}
        yield _event(plan, step, tag, histo=histogram)
    report = (
        f"## Evaluation\n\n**{plan.env}** after `{step}` steps\n\n|episode|length|\n|-|-|\n|1|{random.integers(1000)}|"
    )
    yield _text(plan, step, "report", report)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--live", type=float, default=0, metavar="SECONDS", help="how long the last runs go on")
    arguments = parser.parse_args()
    write_project(arguments.folder, arguments.runs, arguments.live)

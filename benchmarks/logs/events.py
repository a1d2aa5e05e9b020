"""Event files. TensorBoard's own messages give the bytes of each kind of record, and numpy repeats them."""

import io
from functools import cache
from operator import itemgetter
from pathlib import Path

import google_crc32c
import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event

from rollscope.core.formats.tensorboard.records import MASK_DELTA, framed, header_of

from .points import START_TIME, TAGS, digest_of_curves, make_finished, noisy_curves, wall_times

FILE_NAME = f"events.out.tfevents.{START_TIME}.host.1.0"
MIXED_TAGS = tuple(f"{'layers/block_' * (number % 7)}m{number}" for number in range(40))
TENSOR_TAGS = frozenset(MIXED_TAGS[::2])
STEPS_A_HISTOGRAM, STEPS_AN_IMAGE = 100, 1000
CLEANRL_EPISODE_TAGS = "charts/episodic_return", "charts/episodic_length"
CLEANRL_UPDATE_TAGS = (
    "charts/learning_rate",
    *(f"losses/{name}" for name in ("value_loss", "policy_loss", "entropy", "old_approx_kl", "approx_kl", "clipfrac")),
    "losses/explained_variance",
    "charts/SPS",
)
CLEANRL_HPARAMS = "|param|value|\n|-|-|\n|exp_name|ppo|\n|seed|{}|\n|env_id|CartPole-v1|\n|learning_rate|0.00025|"
SB3_DUMP_TAGS = (*TAGS, "train/clip_range", "train/learning_rate")
SB3_EVAL_TAGS = "eval/mean_ep_length", "eval/mean_reward"

_MARK = np.float32(1234.567)
_TIME_AT, _STEP_AT = 1, 10


def write_runs(folder: Path, runs, steps, tags=TAGS):
    """Scalars, as torch's SummaryWriter writes them. Gives their digest."""
    return _write(folder, runs, steps, tags, lambda steps, curves: [scalar_records(steps, curves)])


def write_cleanrl_runs(folder: Path, runs, points):
    """As CleanRL's PPO logs: its settings as text, then episodes that end at random steps between its updates."""

    def groups(random):
        episodes = np.cumsum(random.integers(20, 200, points) * 4)
        updates = np.arange(1, points) * 512
        return [(episodes, CLEANRL_EPISODE_TAGS), (updates, CLEANRL_UPDATE_TAGS)]

    def settings(number):
        tensor = {"dtype": "DT_STRING", "string_val": [CLEANRL_HPARAMS.format(number).encode()]}
        plugin = {"plugin_data": {"plugin_name": "text"}}
        return [framed(_event(0, {"tag": "hyperparameters/text_summary", "tensor": tensor, "metadata": plugin}))]

    return _write_groups(folder, runs, points, groups, settings)


def write_sb3_runs(folder: Path, runs, points):
    """As Stable-Baselines3's PPO logs: a dump after each rollout, and an evaluation every 10,000 steps."""
    groups = [(np.arange(1, points) * 2048, SB3_DUMP_TAGS), (np.arange(1, points) * 10_000, SB3_EVAL_TAGS)]
    return _write_groups(folder, runs, points, lambda _: groups, lambda _: [])


def write_mixed_runs(folder: Path, runs, steps):
    """Tags of 2 to 81 letters, half of them tensors as TensorFlow writes them, between histograms and images."""
    others = steps // STEPS_A_HISTOGRAM + steps // STEPS_AN_IMAGE
    return runs * others + _write(folder, runs, steps, MIXED_TAGS, _mixed_records)


def scalar_records(steps, curves):
    """Step by step, a record for each tag."""
    return b"".join(block.tobytes() for block in _blocks(steps, curves))


def _write(folder, runs, count, tags, records):
    digest, steps = 0, np.arange(1, count + 1)
    for number in range(runs):
        curves = noisy_curves(number, tags, count)
        _write_file(folder / f"run{number}", records(steps, curves))
        digest += digest_of_curves(steps, curves)
    make_finished(folder)
    return digest


def _write_groups(folder, runs, points, groups_of, first_records):
    """A group is some tags that are logged together, and their steps. A run ends once it has that many points."""
    digest = 0
    for number in range(runs):
        groups = groups_of(np.random.default_rng(number))
        every_step = np.concatenate([steps for steps, _ in groups])
        order = every_step.argsort(kind="stable")
        sizes = np.concatenate([np.full(len(steps), len(tags)) for steps, tags in groups])
        last_step = every_step[order[sizes[order].cumsum().searchsorted(points)]]
        rows = []
        for all_steps, tags in groups:
            steps = all_steps[all_steps <= last_step]
            curves = noisy_curves(number, tags, len(steps))
            rows += zip(steps.tolist(), (row for block in _blocks(steps, curves) for row in block), strict=True)
            digest += digest_of_curves(steps, curves)
        rows.sort(key=itemgetter(0))
        _write_file(folder / f"run{number}", [*first_records(number), *map(itemgetter(1), rows)])
    make_finished(folder)
    return digest


def _write_file(run, records):
    run.mkdir(parents=True)
    with (run / FILE_NAME).open("wb") as file:
        file.write(framed(Event(wall_time=START_TIME, file_version="brain.Event:2").SerializeToString()))
        file.writelines(records)


def _mixed_records(steps, curves):
    random = np.random.default_rng(0)
    picture = io.BytesIO()
    Image.fromarray(random.integers(0, 256, (64, 64, 3), np.uint8)).save(picture, "PNG")
    image = {"height": 64, "width": 64, "colorspace": 3, "encoded_image_string": picture.getvalue()}
    counts, edges = np.histogram(random.normal(size=10_000), 64)
    histogram = {"min": edges[0], "max": edges[-1], "num": counts.sum(), "bucket_limit": edges[1:], "bucket": counts}
    rows = (row for block in _blocks(steps, curves) for row in block)
    for step, row in zip(steps.tolist(), rows, strict=True):
        yield row
        if step % STEPS_A_HISTOGRAM == 0:
            yield framed(_event(step, {"tag": "weights", "histo": histogram}))
        if step % STEPS_AN_IMAGE == 0:
            yield framed(_event(step, {"tag": "view", "image": image}))


def _blocks(steps, curves):
    """Bytes with a row for each step. Steps that take as many bytes to write share a block."""
    for width in range(1, 6):
        chosen = (steps >= 128 ** (width - 1)) & (steps < 128**width)
        if chosen.any():
            varints = (steps[chosen, None] >> 7 * np.arange(width) & 0x7F | 0x80).astype(np.uint8)
            varints[:, -1] &= 0x7F
            times = _bytes_of(wall_times(steps[chosen]), "<f8")
            yield np.hstack([_records(tag, varints, times, values[chosen]) for tag, values in curves.items()])


def _records(tag, varints, times, values):
    template = _template(tag, varints.shape[1])
    header, value_at = header_of(len(template)), template.rindex(_MARK.tobytes())
    records = np.tile(np.frombuffer(header + template + bytes(4), np.uint8), (len(values), 1))
    events = records[:, len(header) : -4]
    for start, columns in (_TIME_AT, times), (_STEP_AT, varints), (value_at, _bytes_of(values, "<f4")):
        events[:, start : start + columns.shape[1]] = columns
    crcs = np.fromiter(map(google_crc32c.value, events.view(f"V{len(template)}")[:, 0].tolist()), np.uint32)
    records[:, -4:] = _bytes_of((crcs >> 15 | crcs << 17) + np.uint32(MASK_DELTA), "<u4")
    return records


@cache
def _template(tag, step_bytes):
    value = {"simple_value": _MARK}
    if tag in TENSOR_TAGS:
        tensor = {"dtype": "DT_FLOAT", "tensor_shape": {}, "tensor_content": _MARK.tobytes()}
        value = {"tensor": tensor, "metadata": {"plugin_data": {"plugin_name": "scalars"}}}
    return _event(128 ** (step_bytes - 1), {"tag": tag, **value})


def _event(step, value):
    return Event(wall_time=wall_times(step), step=step, summary={"value": [value]}).SerializeToString()


def _bytes_of(numbers, dtype):
    return numbers.astype(dtype)[:, None].view(np.uint8)

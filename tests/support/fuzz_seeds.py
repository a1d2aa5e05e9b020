"""Sound files for the fuzzer to begin from, made with the libraries that really write them."""

import json
import pickle
from collections import OrderedDict

import numpy as np
import pandas as pd
import torch
from wandb.proto.wandb_internal_pb2 import Record

from rollscope.core.formats.tensorboard.schema import DT_DOUBLE, DT_FLOAT, DT_STRING
from rollscope.core.recording.event_writer import EventWriter
from support import datasets
from support.events import record


def write_seeds(folder):
    _write_events(folder / "events")
    for kind in "wandb", "pickles":
        (folder / kind).mkdir()
    for number, fields in enumerate(_wandb_records()):
        (folder / f"wandb/{number:02d}").write_bytes(Record(**fields).SerializeToString())
    _write_pickles(folder / "pickles")
    _write_datasets(folder / "datasets")


def _write_datasets(folder):
    datasets.write_chunks(folder / "dreamer/replay", [2, 6, 4])
    for name, write in ("d4rl", datasets.write_d4rl), ("robomimic", datasets.write_robomimic):
        (folder / name).mkdir()
        write(folder / name / "demos.hdf5")
    for kind in "hdf5", "arrow":
        steps = datasets.episode_buffer(np.zeros((4, 3), np.float32), np.zeros((3, 1), np.float32), [1.0, 2.0, 3.0])
        datasets.write_minari(folder / f"minari {kind}", [steps] * 2, env="Pendulum-v1", data_format=kind)


def _write_events(folder):
    frames = np.arange(2 * 4 * 4 * 3, dtype=np.uint8).reshape(2, 4, 4, 3)
    with EventWriter(folder) as events:
        events.add_scalar("exact", 0.1, 300, 1.7e9)
        events.add_histogram("weights", [0, 1, 2], [3, 4], 5)
        events.add_image("picture", frames[0], 6)
        events.add_video("clip", frames, 7, 10)
        events.add_text("hyperparameters", "|param|value|\n|-|-|\n|lr|0.1|\n|hidden|[8, 8]|", 0)
        events.add_hparams({"lr": 0.1, "algo": "ppo", "hidden": [8, {"a": None}], "lstm": True})
        events.add_restart(3)
    tensors = {
        "scalars": {"dtype": DT_FLOAT, "tensor_content": np.float32(2).tobytes()},
        "": {"dtype": DT_DOUBLE, "double_val": [2]},
        "histograms": {"dtype": DT_DOUBLE, "tensor_content": np.arange(6.0).tobytes()},
        "images": {"dtype": DT_STRING, "string_val": [b"4", b"4", b"\x89PNG"]},
        "text": {"dtype": DT_STRING, "string_val": [b"a", b"b"], "tensor_shape": {"dim": [{"size": 1}, {"size": 2}]}},
    }
    with events.path.open("ab") as file:
        file.write(record(1, {"tag": "loss", "simple_value": 1.5}))
        file.write(record(2**40, {"tag": "loss", "simple_value": 0}, {"tag": "x" * 130, "simple_value": 2}))
        for plugin, tensor in tensors.items():
            metadata = {"plugin_data": {"plugin_name": plugin}}
            file.write(record(200, {"tag": f"tensor/{plugin}", "tensor": tensor, "metadata": metadata}))


def _wandb_records():
    def items(values):
        keys = [{"nested_key": key} if isinstance(key, tuple) else {"key": key} for key in values]
        return [key | {"value_json": json.dumps(value)} for key, value in zip(keys, values.values(), strict=True)]

    config = {"update": items({"lr": 0.1, ("model", "hidden"): [8], "env": {"id": "walk"}})}
    yield {"run": {"display_name": "first", "run_group": "seeds", "config": config}}
    yield {"config": config | {"remove": [{"nested_key": ["model", "hidden"]}, {"nested_key": ["env", "id"]}]}}
    yield {"metric": {"glob_name": "eval/*", "step_metric": "global_step"}}
    yield {"metric": {"name": "loss", "step_metric": "epoch"}}
    yield {"output_raw": {"line": "Traceback (most recent call last):\nValueError"}}
    yield {"stats": {"timestamp": {"seconds": 1_700_000_000}, "item": [{"key": "cpu", "value_json": "2.5"}]}}
    yield {"exit": {"exit_code": 1}}
    for values in [
        {"loss": 0.5, "_step": 3, "_timestamp": 1.7e9, "global_step": 100, "epoch": 1},
        {("eval", "return"): 5, "nested": {"a": 1, "b": "text"}, "solved": True, "note": "words"},
        {"q": {"_type": "histogram", "values": [1, 3], "bins": [1, 2, 3]}},
        {"p": {"_type": "histogram", "values": [1, 3], "packedBins": {"min": 0, "size": 0.5}}},
        {("clip", "_type"): "video-file", ("clip", "path"): "media/a.mp4", ("clip", "size"): 9},
        {"views": {"_type": "images/separated", "filenames": ["media/a.png"]}, "odd": "NaN"},
    ]:
        yield {"history": {"item": items(values), "step": {"num": 3}}}


def _write_pickles(folder):
    weights = OrderedDict({"net.weight": torch.arange(6.0).reshape(2, 3).T, "net.count": torch.tensor(2)})
    saved = {"model": weights, "global_step": 7, "optimizer": {"param_groups": []}, "history": np.arange(3)}
    torch.save(saved, folder / "zipped.pt")
    torch.save(saved, folder / "legacy.pt", _use_new_zipfile_serialization=False)
    module = torch.nn.Linear(1, 2)
    module.load_state_dict({"weight": torch.ones(2, 1), "bias": torch.ones(2)})
    torch.save(module, folder / "module.pt")
    arrays = {"a": np.ones((2, 3), ">f4").T, "b": [np.array([1, None]), np.float32(1)], "env_steps": np.int64(3)}
    frame = pd.DataFrame({"episode": [0, 1], "dirt": [0.5, np.nan], "gaps": pd.array([7, None], "Int64")})
    for protocol in 2, 5:
        (folder / f"arrays{protocol}.pkl").write_bytes(pickle.dumps(arrays, protocol))
        frame.columns = frame.columns.astype(object if protocol == 2 else "string[pyarrow]")
        (folder / f"monitor{protocol}.pick").write_bytes(pickle.dumps(frame, protocol))

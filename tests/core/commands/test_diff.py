import json
import tracemalloc

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from rollscope.core.analysis.weights import changes as weight_changes
from rollscope.core.analysis.weights.changes import compare_weights, difference_map
from rollscope.core.analysis.weights.layer_history import LayerHistory, first_nan
from rollscope.core.base.progress import Progress
from rollscope.core.commands import run_command
from rollscope.core.formats.checkpoints.opening import checkpoint_of, open_weights


def saved(path, tensors):
    save_file({name: np.array(values) for name, values in tensors.items()}, path)
    return path


def diff(capsys, *paths):
    assert run_command("diff", [*map(str, paths), "--json"]) == 0
    return {tensor.pop("name"): tensor for tensor in json.loads(capsys.readouterr().out)["tensors"]}


def test_checkpoints_of_different_writers_give_what_torch_computes(tmp_path, capsys):
    generator = torch.Generator().manual_seed(0)
    old, new = torch.randn(30, 20, generator=generator), torch.randn(20, 30, generator=generator).bfloat16().T
    torch.save({"layer.weight": new}, tmp_path / "b.pt")
    found = diff(capsys, saved(tmp_path / "a.safetensors", {"layer.weight": old.numpy()}), tmp_path / "b.pt")
    old, new = old.double().flatten(), new.double().flatten()
    assert found["layer.weight"] == {
        "shape": [30, 20],
        "relative_change": pytest.approx(float((new - old).norm() / old.norm())),
        "cosine": pytest.approx(float(torch.cosine_similarity(old, new, dim=0))),
        "status": "kept",
        "shape_before": [30, 20],
    }


def test_every_fate_of_a_tensor_is_told(tmp_path, capsys):
    same = {"zeros": [0.0], "mask": [-np.inf, 1], "empty": np.empty((0, 2))}
    old = {
        "from zeros": [0.0],
        "nan": [1.0],
        "bytes": np.uint8([4]),
        "phase": np.complex64([1]),
        "gone": 1,
        "wider": [1],
    }
    new = {"from zeros": [1.0], "nan": [np.nan], "bytes": np.uint8([3]), "phase": np.complex64([-1]), "wider": [1, 1]}
    paths = saved(tmp_path / "a.safetensors", same | old), saved(tmp_path / "b.safetensors", same | new | {"new": 1})
    found = diff(capsys, *paths)
    assert {name: each["relative_change"] for name, each in found.items() if each["status"] == "kept"} == {
        **dict.fromkeys(same, 0),
        "from zeros": "inf",
        "nan": "nan",
        "bytes": 0.25,
        "phase": 2,
    }
    assert [found[name]["status"] for name in ("gone", "wider", "new")] == ["removed", "reshaped", "added"]
    run_command("diff", list(map(str, paths)))
    text = capsys.readouterr().out
    assert "[1] to [2]" in text
    assert "10 tensors: 4 changed, 3 unchanged" in text


@pytest.mark.parametrize("prefixes", [("", "_orig_mod."), ("module.net.", "net."), ("model.", "_orig_mod.module.")])
def test_a_wrappers_prefix_is_no_change(tmp_path, capsys, prefixes):
    paths = [
        saved(tmp_path / f"{value}.safetensors", {f"{prefix}body.weight": [value], f"{prefix}head.weight": [1.0]})
        for value, prefix in zip((2.0, 3.0), prefixes, strict=True)
    ]
    changes = {name.removeprefix(prefixes[0]): each["relative_change"] for name, each in diff(capsys, *paths).items()}
    assert changes == {"body.weight": 0.5, "head.weight": 0}


def test_a_folder_of_checkpoints_is_not_taken_for_one(tmp_path, capsys):
    paths = [saved(tmp_path / f"step_{step}.safetensors", {"w": [1.0]}) for step in (1, 2)]
    with pytest.raises(SystemExit, match="2"):
        run_command("diff", [str(tmp_path), str(paths[0])])
    assert "holds 2 files of weights, such as step_1.safetensors" in capsys.readouterr().err


@pytest.mark.parametrize("cut", [0, 12, -4])
def test_a_damaged_checkpoint_gives_one_line_that_names_it(tmp_path, capsys, cut):
    good, bad = saved(tmp_path / "a.safetensors", {"w": np.ones(9)}), tmp_path / "b.safetensors"
    bad.write_bytes(good.read_bytes()[:cut])
    with pytest.raises(SystemExit, match="2"):
        run_command("diff", [str(good), str(bad)])
    (line,) = capsys.readouterr().err.splitlines()
    assert str(bad) in line


@pytest.mark.parametrize(("shape", "cell"), [((2001, 500), (250, 255)), ((1_000_500,), (0, 255))])
def test_a_large_tensor_is_compared_exactly_without_being_loaded_whole(tmp_path, monkeypatch, shape, cell):
    monkeypatch.setattr(weight_changes, "BAND_ELEMENTS", 10_000)
    old = np.ones(shape, np.float32)
    new = old.copy()
    new.flat[-1] = -2
    pair = [open_weights(saved(tmp_path / f"{n}.safetensors", {"w": each})) for n, each in enumerate((old, new))]
    tracemalloc.start()
    (change,) = compare_weights(*pair)
    cells = difference_map(change.before, change.after, Progress())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert change.sums.relative_change == pytest.approx(3 / old.size**0.5)
    assert (cells.shape, cells[cell], np.count_nonzero(cells)) == ((cell[0] + 1, cell[1] + 1), -3, 1)
    assert peak < old.nbytes / 3


def test_a_history_joins_a_layers_tensors_and_steps_over_what_is_unreadable(tmp_path):
    def checkpoint(step, scale, head):
        tensors = {"body.weight": [3.0 * scale], "body.bias": [4.0 * scale], "body.calls": 7, "head.weight": [head]}
        return checkpoint_of(open_weights(saved(tmp_path / f"{step}.safetensors", tensors)), step)

    checkpoints = [checkpoint(1, 1, 1.0), checkpoint(2, 9, 1.0), checkpoint(3, 2, 1.0), checkpoint(4, 2, np.nan)]
    checkpoints[1].file.write_bytes(b"damaged")
    history = LayerHistory()
    readings = history.of(checkpoints, Progress())
    assert [reading.norms.get("body") for reading in readings] == [5, None, 10, 10]
    assert [reading.changes.get("body") for reading in readings] == [None, None, 1, 0]
    assert "2.safetensors" in readings[1].problem
    assert first_nan(readings) == (checkpoints[3], ["head"])
    assert history.of(checkpoints, Progress())[2] is readings[2]

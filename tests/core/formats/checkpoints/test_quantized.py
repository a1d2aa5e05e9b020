"""Quantized tensors show the values that they stand for, under the names of the model that they came from."""

import json

import numpy as np
import pytest
import torch
from torch import nn
from torch.ao import quantization

from rollscope.core.analysis.weights import changes as weight_changes
from rollscope.core.analysis.weights.layer_history import LayerHistory
from rollscope.core.base.errors import UnreadableError
from rollscope.core.base.progress import Progress
from rollscope.core.commands import run_command
from rollscope.core.formats.checkpoints.opening import checkpoint_of, open_weights

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

VALUES = torch.linspace(-1, 1, 105).reshape(3, 5, 7).flip(1)


def per_channel(axis, dtype, zero_points=torch.int64):
    channels = torch.arange(VALUES.shape[axis])
    return torch.quantize_per_channel(VALUES, 0.1 + channels / 50, (channels + 1).to(zero_points), axis, dtype)


def saved(path, value, **options):
    torch.save(value, path, **options)
    return open_weights(path)


@pytest.mark.parametrize("zipped", [True, False])
def test_every_scheme_gives_what_torch_dequantizes(tmp_path, zipped):
    tensors = {
        "signed": torch.quantize_per_tensor(VALUES, 0.01, -3, torch.qint8),
        "unsigned": torch.quantize_per_tensor(VALUES, 0.01, 128, torch.quint8),
        "wide": torch.quantize_per_tensor(VALUES, 1e-6, 5, torch.qint32),
        "view": torch.quantize_per_tensor(VALUES, 0.01, 7, torch.qint8)[1:].transpose(0, 2),
        "scalar": torch.quantize_per_tensor(torch.tensor(0.5), 0.01, 7, torch.qint8),
        "four bits": torch.quantize_per_tensor(VALUES, 0.15, 8, torch.quint4x2),
        "two bits": torch.quantize_per_tensor(VALUES, 0.6, 2, torch.quint2x4),
        "rows": per_channel(0, torch.qint8),
        "columns": per_channel(1, torch.quint8),
        "embedding": per_channel(0, torch.quint8, torch.float32),
        "small embedding": per_channel(0, torch.quint4x2, torch.float32),
    }
    read = saved(tmp_path / "q.pt", tensors, _use_new_zipfile_serialization=zipped).tensors
    for name, tensor in tensors.items():
        expected = tensor.dequantize().numpy()
        assert f"torch.{read[name].dtype}" == str(tensor.dtype)
        np.testing.assert_allclose(read[name].load(), expected, atol=1e-6, strict=True, err_msg=name)
        if expected.ndim:
            np.testing.assert_allclose(read[name].at(1, 2).load(), expected[1, 2], atol=1e-6, err_msg=name)
            np.testing.assert_allclose(read[name].rows(1, 2).load(), expected[1:3], atol=1e-6, err_msg=name)


def model():
    torch.manual_seed(0)
    return nn.ModuleDict(
        {
            "tokens": nn.Embedding(6, 4),
            "head": nn.Linear(4, 3),
            "unbiased": nn.Linear(4, 3, bias=False),
            "cell": nn.GRUCell(4, 3),
            "deep": nn.LSTM(4, 3, num_layers=2),
            "square": nn.GRU(3, 3, num_layers=3),
            "both_ways": nn.LSTM(4, 3, bidirectional=True),
            "deep_both_ways": nn.GRU(3, 3, num_layers=2, bidirectional=True),
        }
    )


def quantized(network):
    configs = {
        **dict.fromkeys(network, quantization.default_dynamic_qconfig),
        "tokens": quantization.float_qparams_weight_only_qconfig,
        "head": quantization.per_channel_dynamic_qconfig,
        "square": quantization.float16_dynamic_qconfig,
    }
    return quantization.quantize_dynamic(network, configs)


@pytest.mark.parametrize("whole", [True, False])
def test_a_dynamically_quantized_model_has_the_weights_of_its_original(tmp_path, whole):
    original = model()
    small = quantized(original)
    read = saved(tmp_path / "q.pt", small if whole else small.state_dict()).tensors
    assert {name for name in read if not name.endswith((".scale", ".zero_point"))} == set(original.state_dict())
    for name, tensor in original.state_dict().items():
        np.testing.assert_allclose(read[name].load(), tensor, atol=0.01, err_msg=name)


def test_a_second_cell_that_could_be_either_is_not_guessed(tmp_path):
    small = quantization.quantize_dynamic(nn.Sequential(nn.LSTM(3, 3, num_layers=2)))
    assert {"0.weight_ih_l0", "0.weight_ih_l1_or_l0_reverse"} < set(saved(tmp_path / "q.pt", small).tensors)


def test_a_whole_quantized_convolution_is_read(tmp_path):
    layer = torch.ao.nn.quantized.Conv1d(5, 3, 7)
    layer.set_weight_bias(torch.quantize_per_tensor(VALUES, 0.01, 0, torch.qint8), torch.ones(3))
    read = saved(tmp_path / "q.pt", nn.Sequential(layer)).tensors
    np.testing.assert_allclose(read["0.weight"].load(), VALUES, atol=0.0051)
    assert list(read["0.bias"].load()) == [1, 1, 1]


def test_diff_measures_what_quantizing_changed(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(weight_changes, "BAND_ELEMENTS", 4)  # a row at a time, each with its own scale
    original = model()
    small = quantized(original)
    torch.save(original.state_dict(), before := tmp_path / "float.pt")
    torch.save(small.state_dict(), after := tmp_path / "int8.pt")
    assert run_command("diff", [str(before), str(after), "--json"]) == 0
    changes = {each["name"]: each["relative_change"] for each in json.loads(capsys.readouterr().out)["tensors"]}
    weight = original.head.weight.detach()
    error = (small.head.weight().dequantize() - weight).norm() / weight.norm()
    assert changes["head.weight"] == pytest.approx(float(error), rel=1e-3)


def test_quantized_layers_are_in_a_runs_history(tmp_path):
    weight = per_channel(0, torch.qint8)
    torch.save({"head.weight": weight}, path := tmp_path / "q.pt")
    (reading,) = LayerHistory().of([checkpoint_of(open_weights(path))], Progress())
    assert reading.norms == {"head": pytest.approx(float(weight.dequantize().norm()))}


def test_too_few_scales_are_refused(tmp_path):
    class Damaged:
        def __reduce_ex__(self, protocol):
            rebuild, (*storage, (scheme, scales, zero_points, _), grad, hooks) = per_channel(
                0, torch.qint8
            ).__reduce_ex__(2)
            return rebuild, (*storage, (scheme, scales, zero_points, 1), grad, hooks)

    with pytest.raises(UnreadableError, match=r"q\.pt: a quantized tensor's scales are damaged"):
        saved(tmp_path / "q.pt", {"weight": Damaged()})

import pytest
import torch

from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.gui.shell.import_hook import remove_import_hook
from support.points import only_run


@pytest.mark.slow
def test_an_exported_program_has_the_weights_of_its_module(tmp_path):
    remove_import_hook()  # pytest-qt has imported Qt
    module = torch.nn.Linear(3, 2)
    module.weight = torch.nn.Parameter(torch.arange(6.0).reshape(3, 2).T)
    module.register_buffer("scale", torch.tensor([0.5, 3], dtype=torch.bfloat16))
    torch.export.save(torch.export.export(module, (torch.zeros(2, 3),)), tmp_path / "model.pt2")
    (checkpoint,) = only_run(tmp_path).checkpoints
    found = {name: tensor.load().tolist() for name, tensor in open_weights(checkpoint.file).tensors.items()}
    assert found == {name: tensor.tolist() for name, tensor in module.state_dict().items()}

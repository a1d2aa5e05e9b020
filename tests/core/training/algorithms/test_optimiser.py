from copy import deepcopy

import torch

from rollscope.core.training.algorithms.optimiser import Adam


def test_it_follows_a_parameter_whose_data_was_replaced():
    weight = torch.nn.Parameter(torch.zeros(2))
    adam = Adam([weight], 0)
    torch.nn.utils.vector_to_parameters(torch.ones(2), [weight])
    adam.minimise(weight.sum(), 0.5)
    torch.testing.assert_close(weight.data, torch.full([2], 0.5))


def test_it_steps_as_torchs_adam_does_also_from_its_saved_state():
    torch.manual_seed(0)
    ours, inputs = torch.nn.Linear(5, 7), torch.randn(9, 5)
    theirs = deepcopy(ours)
    adam, reference = Adam(ours.parameters(), 0), torch.optim.Adam(theirs.parameters(), 0.1, fused=True)
    for step in range(1, 5):
        adam.minimise(ours(inputs).square().mean(), 0.1)
        state, adam = adam.state(), Adam(ours.parameters(), 0)
        assert state["count"].tolist() == step  # one number, as stored checkpoints have it
        adam.restore(state)
        reference.zero_grad()
        theirs(inputs).square().mean().backward()
        reference.step()
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))

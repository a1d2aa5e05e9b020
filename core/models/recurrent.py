"""Memory for any network: an LSTM between its features and the head."""

import itertools
from typing import Any, cast

import torch
from gymnasium.spaces import Space
from torch import Tensor, nn

from .config import ModelConfig
from .layers import output_layer


class RecurrentNetwork(nn.Module):
    """The state is one tensor, `(batch, state_size)`. `starts` marks the observations that begin an episode."""

    def __init__(
        self, encoder: nn.Module, width: int, action_space: Space[Any], num_outputs: int, config: ModelConfig
    ) -> None:
        super().__init__()
        cell_size = config["lstm_cell_size"]
        self.state_size = 2 * cell_size
        self.encoder = encoder
        self.lstm = nn.LSTM(width, cell_size)
        for parameter in self.lstm.parameters():
            (nn.init.orthogonal_ if parameter.ndim == 2 else nn.init.zeros_)(parameter)
        self.head = output_layer(cell_size, num_outputs, action_space, config)

    def initial_state(self, batch_size: int) -> Tensor:
        return next(self.lstm.parameters()).new_zeros(batch_size, self.state_size)

    def forward(self, obs: object) -> Tensor:
        """The outputs for observations that each begin an episode."""
        outputs, _ = self.lstm(self.encoder(obs)[None])
        return cast(Tensor, self.head(outputs[0]))

    def step(self, obs: object, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """One observation for each of a batch of episodes; gives the outputs and the next state."""
        outputs, state = self._remember(self.encoder(obs)[None], state, starts)
        return self.head(outputs[0]), state

    def unroll(self, obs: object, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """The same as `step` along the first axis of `(time, batch, ...)`, but faster."""
        features = self.encoder(_merge_time_and_batch(obs)).unflatten(0, starts.shape)
        # The fused LSTM runs through each span in which no episode starts.
        cuts = sorted({0, *starts.bool().any(dim=1).nonzero().flatten().tolist(), len(starts)})
        segments = []
        for begin, end in itertools.pairwise(cuts):
            outputs, state = self._remember(features[begin:end], state, starts[begin])
            segments.append(outputs)
        return self.head(torch.cat(segments)), state

    def _remember(self, features: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = state.masked_fill(starts.bool()[:, None], 0.0)[None].chunk(2, dim=-1)
        outputs, (hidden, cell) = self.lstm(features, (hidden.contiguous(), cell.contiguous()))
        return outputs, torch.cat([hidden[0], cell[0]], dim=-1)


def _merge_time_and_batch(obs: Any) -> Any:
    if isinstance(obs, Tensor):
        return obs.flatten(0, 1)
    if isinstance(obs, dict):
        return {key: _merge_time_and_batch(part) for key, part in obs.items()}
    return tuple(map(_merge_time_and_batch, obs))

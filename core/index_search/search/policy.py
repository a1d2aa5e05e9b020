"""The network that proposes the next token. Its cost limits the speed of the search, so it has one hidden layer."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..expressions.tree import END, Tokens

RECENT = 3
_PADDING = -1


class TokenPolicy(nn.Module):
    """Sees which tokens have come, where each stands, and the last few, by which it knows a phrase at any place.

    The first two are a running sum, so a further token costs the same however many came before. An expression is read
    as following RECENT tokens "=", so that its first token is learnt like any other.
    """

    def __init__(self, tokens: int, max_length: int, hidden: int) -> None:
        super().__init__()
        self.anywhere, self.placed, self.recent = (
            nn.Parameter(0.1 * torch.randn(*shape, hidden))
            for shape in ((tokens,), (max_length + 1, tokens), (RECENT, tokens))
        )
        self.head = nn.Linear(hidden, tokens)

    @torch.inference_mode()
    def odds(self, so_far: NDArray[np.intp], total: Tensor | None) -> tuple[NDArray[np.float32], Tensor]:
        """For the token after these, which are by expression and position. `total` is what the last call gave."""
        position = so_far.shape[1]
        window = np.full((RECENT, len(so_far)), END)
        window[max(RECENT - position, 0) :] = so_far[:, -RECENT:].T
        recent = torch.from_numpy(window)
        step = (self.anywhere + self.placed[position]).index_select(0, recent[-1])
        total = step if total is None else total.add_(step)
        hidden = total.clone()
        for table, tokens in zip(self.recent, recent, strict=True):
            hidden += table.index_select(0, tokens)
        return self.head(hidden.relu_()).clamp_(-30, 30).exp_().numpy(), total

    def forward(self, tokens: Tensor) -> Tensor:
        """The logits at all positions at once. Tokens are by position and expression, with the leading "="."""
        embed, count = nn.functional.embedding, len(tokens) - RECENT + 1
        places = tokens[RECENT - 1 :] + len(self.anywhere) * torch.arange(count)[:, None]
        hidden = embed(places, (self.anywhere + self.placed).flatten(0, 1)).cumsum(0)
        for lag, table in enumerate(self.recent):
            hidden = hidden + embed(tokens[lag : lag + count], table)
        return cast(Tensor, self.head(hidden.relu()))

    def loss(self, expressions: Sequence[Tokens]) -> Tensor:
        """The cross-entropy of each next token."""
        spelt = np.full((RECENT + max(map(len, expressions)) + 1, len(expressions)), _PADDING)
        spelt[:RECENT] = END
        for column, tokens in enumerate(expressions):
            spelt[RECENT : RECENT + len(tokens) + 1, column] = *tokens, END
        sequences = torch.from_numpy(spelt)
        logits = self(sequences[:-1].clamp(min=0))
        return nn.functional.cross_entropy(logits.flatten(0, 1), sequences[RECENT:].flatten(), ignore_index=_PADDING)

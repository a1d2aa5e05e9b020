"""The user's own Trainable of the stored runs. Its state has a value of every kind that may be returned."""

from collections import OrderedDict, deque

import numpy as np
import torch

import rollscope as rs


def state_at(height):
    return {
        "height": height,
        "weight": torch.full((2,), height / 4),
        "path": np.arange(height, dtype=np.int16),
        "rate": np.float32(0.5),
        "recent": deque([height - 1, height], 5),
        "others": OrderedDict([(1, (None, True, "é")), ((2, 3), [b"\0\xff", {4}, frozenset({5}), float("inf")])]),
    }


class Climber(rs.Trainable):
    def setup(self, config):
        self.height = 0

    def step(self):
        self.height += self.config["stride"]
        return {"score": self.height}

    def save_checkpoint(self, checkpoint_dir):
        return state_at(self.height)

    def load_checkpoint(self, checkpoint):
        self.height = checkpoint["height"]
        assert repr(checkpoint) == repr(state_at(self.height))

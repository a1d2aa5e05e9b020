"""Plays the lab's `actor_<step>.pt` files: plain torch state dicts of an MLP for discrete actions."""

import rollscope as rs


class ActorLoader(rs.PolicyLoader):
    patterns = ("actor_*.pt",)
    runs_code = False  # it loads with weights_only=True

    def recognizes(self, checkpoint):
        return self.tensor_shapes(checkpoint).keys() == {"0.weight", "0.bias", "2.weight", "2.bias"}

    def load(self, checkpoint, observation_space, action_space):
        import torch
        from torch import nn

        weights = torch.load(checkpoint, map_location="cpu", weights_only=True)
        hidden = len(weights["0.bias"])
        actor = nn.Sequential(
            nn.Linear(observation_space.shape[0], hidden), nn.Tanh(), nn.Linear(hidden, action_space.n)
        )
        actor.load_state_dict(weights)

        def policy(observation, memory):
            logits = actor(torch.tensor(observation, dtype=torch.float32))
            return rs.Decision(logits.argmax(), probabilities=logits.softmax(dim=0))

        return policy

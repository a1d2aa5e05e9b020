"""REINFORCE (Williams 1992), with a running mean of the returns as its baseline."""

from dataclasses import dataclass

import numpy as np
import torch

import rollscope as rs


@dataclass(frozen=True, kw_only=True)
class ReinforceConfig(rs.AlgorithmConfig):
    algo = "reinforce"

    lr: float = 1e-2
    batch_size: int = 1024
    baseline_rate: float = rs.setting(0.5, "How fast the baseline follows the returns; 0 for none", low=0, high=1)


class ReinforcePolicy(rs.Policy):
    def build_networks(self, generator):
        self.distribution, size = rs.ModelCatalog.get_action_dist(self.action_space, self.config.model_config())
        self.actor = self.make_model(size, generator, output_gain=0.01)
        return {"actor": self.actor}

    def assess(self, inputs, memory=None):
        outputs = self.actor(inputs)
        return rs.PolicyOutput(outputs, self.distribution(outputs), values=None)


class Reinforce(rs.Algorithm):
    config_class = ReinforceConfig
    policy_class = ReinforcePolicy

    def prepare(self):
        self.adam = self.add_optimiser("actor", self.policy.networks.parameters())
        self.baseline = 0.0

    def learn(self):
        settings, log_probs, steps = self.settings, [], []
        for _ in range(max(settings.batch_size // settings.n_envs, 1)):
            distribution = self.policy.assess(self.policy.inputs(self.features)).distribution
            with torch.no_grad():
                actions = distribution.sample(self.generator)
            log_probs.append(distribution.log_prob(actions))
            steps.append(self.act(actions))

        # A return is cut off where the batch ends.
        returns = np.zeros((len(steps) + 1, settings.n_envs))
        for time, step in reversed(list(enumerate(steps))):
            returns[time] = self.scaled_rewards(step.rewards) + settings.gamma * returns[time + 1] * ~step.ended
        self.baseline += settings.baseline_rate * (returns[:-1].mean() - self.baseline)
        loss = -(torch.stack(log_probs) * self.tensor(returns[:-1] - self.baseline)).mean()
        self.adam.minimise(loss, settings.lr_at(self.env_steps))
        return {"loss/policy": loss.item(), "train/baseline": self.baseline}

    def state(self):
        return super().state() | {"baseline": self.baseline}

    def restore(self, state, checkpoint):
        self.baseline = state["baseline"]
        return super().restore(state, checkpoint)

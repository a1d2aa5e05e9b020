"""The doctor's rules for the policy, the critic and their networks. benchmarks/doctor measures the thresholds.

A sound run shows most of these signs now and then, so the weaker ones count only while the return does not rise.
"""

from collections.abc import Iterator

import numpy as np

from ...base.numbers import rough_text
from ...runs import Floats, StepUnit
from ...runs.meanings import stacks_of
from ...runs.stack import Hparam, Quantity
from ...runs.stacks import RSL_RL, RSL_RL_6
from .findings import Fault, Symptom
from .trends import RunTrends, Trend, first_lasting

HIGH_KL = 0.04
"""Lasting, in a run that does not learn."""
EXCESSIVE_KL = 0.08
"""Lasting, and early. Later, a narrowing Gaussian raises the KL of sound updates too."""
RUINOUS_KL = 0.5
RSL_RL_LOWEST_RATE = 1e-5
EARLY_SHARE = 0.4
COLLAPSED_ENTROPY = 0.15
COLLAPSED_STD = 0.2
PENALISED_SPREAD = 0.7
"""These three are shares of the first value."""
COLLAPSED_SOFT_ENTROPY = -4.0
"""Times the first value. SAC's usual target is at -1.5."""
LOSS_GROWTH = 1000.0
Q_MARGIN = 2.0
HIGHEST_DISCOUNT = 0.999
"""Assumed where the run does not record its own."""
HIGHEST_HORIZON = 1000
"""The steps that count without a discount."""
MOST_ENTROPY_BONUS = 20.0
"""Of a step, for SAC with some thirty actions."""
UNEXPLAINED = 0.02
FEWEST_UPDATES = 20
CRITIC_WARM_UP_POINTS, CRITIC_WARM_UP_STEPS = 50, 100_000
"""Where rewards are not scaled, a sound critic spends its first updates on the mean return, and explains nothing."""
DORMANT_SHARE = 0.9


def updates_too_large(trends: RunTrends) -> Iterator[Symptom]:
    is_stuck = bool(trends.returns) and not trends.is_learning
    for kl in trends.of(Quantity.KL):
        means, lasting = kl.blocks.means, max(len(kl.blocks) // 10, 2)
        excessive = first_lasting(kl.level > EXCESSIVE_KL, lasting)
        onsets = [excessive if excessive is not None and excessive <= EARLY_SHARE * len(means) else None]
        onsets.append(first_lasting(kl.level > RUINOUS_KL, lasting))
        if is_stuck:  # after one ruinous update, a policy may have no probability left to move
            onsets += [first_lasting(kl.level > HIGH_KL, 2 * lasting), first_lasting(means > RUINOUS_KL / 2, 1)]
        if (at := min((each for each in onsets if each is not None), default=None)) is None:
            continue
        while at and means[at - 1] > HIGH_KL:
            at -= 1
        since = kl.values[kl.blocks.edges[at] :]
        evidence = (
            f"{kl.tag} reached {rough_text(since.max(), 2)}, and was over {HIGH_KL} in {(since > HIGH_KL).sum():,} of "
            f"{len(since):,} points from then on, where sound updates stay near 0.02 or under; {trends.return_text}"
        )
        yield kl.symptom(Fault.UPDATES_TOO_LARGE, kl.blocks.steps[at], evidence, trends.returns)
    if is_stuck and trends.stack in (RSL_RL, RSL_RL_6):
        yield from _rate_at_floor(trends)


def _rate_at_floor(trends: RunTrends) -> Iterator[Symptom]:
    """rsl_rl logs no KL, but lowers its learning rate whenever that is too high."""
    for rate in trends.of(Quantity.LEARNING_RATE):
        is_low = rate.values <= 1.01 * RSL_RL_LOWEST_RATE
        was_higher = (trends.number(Hparam.LEARNING_RATE) or rate.values.max()) > 2 * RSL_RL_LOWEST_RATE
        if was_higher and (at := first_lasting(is_low, max(len(rate) // 4, FEWEST_UPDATES))) is not None:
            evidence = (
                f"The KL held the adaptive {rate.tag} at its floor of {RSL_RL_LOWEST_RATE:g} in {is_low.sum():,} of "
                f"{len(rate):,} iterations, and {trends.return_text}"
            )
            yield rate.symptom(Fault.UPDATES_TOO_LARGE, rate.steps[at], evidence, trends.returns)


def entropy_collapse(trends: RunTrends) -> Iterator[Symptom]:
    """A policy that has mastered its task rightly becomes certain."""
    weight = trends.setting(Hparam.ENTROPY_WEIGHT)
    is_penalised = bool(weight and (weight.number or 0) < 0)
    lacks_bonus = bool(weight and weight.number == 0 and trends.is_off_policy)  # SAC has no other way to explore
    if trends.is_learning and not (is_penalised or lacks_bonus):
        return
    stds = trends.of(Quantity.ACTION_STD)
    share = COLLAPSED_STD if stds else COLLAPSED_SOFT_ENTROPY if trends.is_off_policy else COLLAPSED_ENTROPY
    for spread in stds or trends.of(Quantity.ENTROPY, Quantity.NEGATIVE_ENTROPY):
        first = float(spread.values[:3].max())
        limit = first * (PENALISED_SPREAD if is_penalised else share)
        if first <= 0 or spread.late > limit:
            continue
        at = int(np.argmax(spread.level <= max(limit, first / 2 if share > 0 else -2 * first)))
        evidence = (
            f"The {'action std' if stds else 'entropy'} ({spread.tag}) fell from {rough_text(first, 2)} to "
            f"{rough_text(spread.late, 2)}, and {trends.return_text}"
        )
        if weight and is_penalised:
            evidence += f"; {weight.name} is {weight.value}, which penalises entropy"
        yield spread.symptom(Fault.ENTROPY_COLLAPSE, spread.blocks.steps[at], evidence, trends.returns)


def critic_diverged(trends: RunTrends) -> Iterator[Symptom]:
    """The loss also grows by far when a sparse reward is first found, but stays small beside the squared return."""
    scale = 1.0
    if returns := trends.returns:
        # Not its later depths: those may be the blow-up itself.
        scale = max(scale, abs(float(np.median(returns.level[:4]))), float(returns.level.max()))
    for loss in trends.of(Quantity.VALUE_LOSS):
        first = float(np.median(loss.values[:3]))
        limit = max(LOSS_GROWTH * first, 0.1 * scale**2)
        limit = min(limit, 1e4 * max(scale, 10) ** 2) if returns else max(limit, 1e4)
        over = np.flatnonzero(loss.values > limit)
        if len(over) < 2 and loss.values[-1] <= limit:
            continue
        at = int(over[0])
        usual = float(np.median(loss.values[: max(at // 2, 1)]))
        while at > 1 and loss.values[at - 1] > 10 * usual:
            at -= 1
        evidence = f"{loss.tag} rose from about {rough_text(usual, 2)} to {rough_text(loss.values.max(), 2)}"
        evidence += f", where returns of about {rough_text(scale, 2)} in size cannot explain it" if returns else ""
        yield loss.symptom(Fault.CRITIC_DIVERGED, loss.steps[at], evidence, returns)


def q_diverged(trends: RunTrends) -> Iterator[Symptom]:
    values = trends.of(Quantity.Q_VALUE, Quantity.NEGATIVE_Q_VALUE)
    if not (values and (bound := _q_bound(trends))):
        return
    limit, basis = bound
    for q in values:
        sizes = abs(q.blocks.means)
        beyond = sizes > Q_MARGIN * limit
        if beyond[-1] or beyond.mean() > 0.25:  # an overshoot that passes is usual
            evidence = (
                f"Q ({q.tag}) reached {rough_text(q.values[abs(q.values).argmax()])}, where {basis} at most "
                f"{rough_text(limit)} in size"
            )
            yield q.symptom(Fault.Q_DIVERGED, q.steps[np.argmax(abs(q.values) > limit)], evidence, trends.returns)


def _q_bound(trends: RunTrends) -> tuple[float, str] | None:
    """The largest reward over 1 - gamma. Where only episodes are logged, what they say of their rewards."""
    returns, logged = trends.returns, trends.of(Quantity.LARGEST_REWARD)
    if not (returns or logged):
        return None
    reward, total = 0.0, 0.0
    if logged:
        reward = float(logged[0].values.max())
    elif returns:
        reward = total = float(abs(returns.values).max())
        if (lengths := _lengths(trends, returns)) is not None:
            reward = float((abs(returns.values) / np.maximum(lengths, 1)).max())
    # A new network gives values of this size, as do clipped rewards.
    reward, bonus = max(reward, 1.0), 0.0
    if entropies := trends.of(Quantity.ENTROPY):
        bonus = max(float(entropies[0].values.max()), 0.0)
    elif any(word in tag.lower() for tag in trends.run.series for word in ("ent_coef", "alpha", "entropy coef")):
        bonus = MOST_ENTROPY_BONUS
    discount = trends.number(Hparam.DISCOUNT)
    said = f"a discount of {discount:g}" if discount is not None else f"even a discount of {HIGHEST_DISCOUNT}"
    discount = HIGHEST_DISCOUNT if discount is None else discount
    if discount >= 1:
        total = max(total, float(abs(returns.values).max()) if returns else 0.0, HIGHEST_HORIZON * (reward + bonus))
        return total, f"rewards of {rough_text(reward)} a step, undiscounted over {HIGHEST_HORIZON:,} steps, allow"
    basis = f"rewards of {rough_text(reward)} a step{', the entropy bonus' * bool(bonus)} and {said} allow"
    return max(total, (reward + bonus) / (1 - discount)), basis


def _lengths(trends: RunTrends, returns: Trend) -> Floats | None:
    tags = [stack.episodes.length_tag for stack in stacks_of(trends.run) if stack.episodes]
    for tag in (*tags, returns.tag.replace("ep_rew_mean", "ep_len_mean")):
        lengths = Trend.of(trends.run, tag)
        if lengths and tag != returns.tag and np.array_equal(lengths.steps, returns.steps):
            return lengths.values
    return None


def critic_not_learning(trends: RunTrends) -> Iterator[Symptom]:
    """A policy may learn for long beside a critic that explains nothing, and no critic learns from equal returns."""
    weight = trends.setting(Hparam.VALUE_WEIGHT)
    is_untrained = bool(weight and weight.number == 0)
    returns = trends.returns
    if not is_untrained and (trends.is_learning or not returns or not np.ptp(returns.level)):
        return
    for explained in trends.of(Quantity.EXPLAINED_VARIANCE):
        usual, best = np.quantile(explained.values, [0.5, 0.9])
        is_early = explained.unit is StepUnit.ENV_STEP and explained.steps[-1] < CRITIC_WARM_UP_STEPS
        is_early |= len(explained) < CRITIC_WARM_UP_POINTS
        if usual <= 5 * UNEXPLAINED if is_untrained else not is_early and best <= UNEXPLAINED:
            evidence = (
                f"{explained.tag} stayed at about {rough_text(usual, 2)} over "
                f"{len(explained):,} points, where a critic that learns nears 1, and {trends.return_text}"
            )
            if weight and is_untrained:
                evidence += f"; {weight.name} is 0, so the critic is never trained"
            yield explained.symptom(Fault.CRITIC_NOT_LEARNING, explained.steps[0], evidence, returns)


def dormant_units(trends: RunTrends) -> Iterator[Symptom]:
    """A critic rightly saturates once all returns are alike."""
    for dormant in () if trends.is_learning else trends.of(Quantity.DORMANT_SHARE):
        if len(dormant) >= 5 and dormant.late >= DORMANT_SHARE:
            at = int(np.argmax(dormant.level >= DORMANT_SHARE))
            evidence = f"{dormant.late:.0%} of a layer's units are silent or constant ({dormant.tag})"
            evidence += f", and {trends.return_text}"
            yield dormant.symptom(Fault.DORMANT_UNITS, dormant.blocks.steps[at], evidence, trends.returns)

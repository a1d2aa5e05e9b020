"""What to try against each fault, in the setting names of the run's stack."""

from collections.abc import Callable
from typing import NamedTuple

from ...base.numbers import number_text
from ...runs.stack import Hparam, Quantity
from ...runs.tags import is_return_like
from .findings import Fault, Symptom
from .trends import RunSetting, RunTrends

Value = float | bool | str
BRISK_RATE = 1e-3
USUAL_VALUE_WEIGHT = 0.5


class _Change(NamedTuple):
    role: Hparam
    verb: str
    new: Callable[[RunSetting], Value | None]
    """From a recorded value. None where that is as it should be."""


def _lower_rate(role: Hparam, above: float = 0.0) -> _Change:
    """A tenth of a rate that is far too high is still too high."""
    return _Change(
        role,
        "lower",
        lambda it: min(float(f"{it.number / 10:.3g}"), BRISK_RATE) if it.number and it.number > above else None,
    )


def _at_most(role: Hparam, most: float, usual: float) -> _Change:
    return _Change(role, "lower", lambda it: usual if (it.number or 0) > most else None)


def _at_least(role: Hparam, least: float, usual: float) -> _Change:
    return _Change(role, "raise", lambda it: usual if it.number is not None and it.number < least else None)


def _switch_on(role: Hparam) -> _Change:
    return _Change(role, "switch on", lambda it: True if str(it.value).lower() == "false" else None)


_SLOWER = _lower_rate(Hparam.LEARNING_RATE)
_SLOWER_IF_FAST = _lower_rate(Hparam.LEARNING_RATE, above=3e-3)
_KL_LIMIT = _Change(Hparam.KL_LIMIT, "set", lambda it: None if 0 < (it.number or 0) <= 0.05 else 0.02)
_MORE_ENTROPY = _Change(
    Hparam.ENTROPY_WEIGHT, "raise", lambda it: None if it.number is None else float(f"{max(5 * it.number, 0.01):.3g}")
)
_SLOWER_CRITIC = _lower_rate(Hparam.CRITIC_LEARNING_RATE, above=BRISK_RATE)
_STEADY_TARGETS = _SLOWER_IF_FAST, _at_most(Hparam.DISCOUNT, 0.995, 0.99), _SLOWER_CRITIC
_ADVICE = {
    Fault.Q_DIVERGED: "Check that episodes which end are marked as terminated",
    Fault.CRITIC_DIVERGED: "Look for huge rewards or observations in the episodes there, and clip or normalise them",
    Fault.NON_FINITE: "Check the environment's rewards and observations just before that step",
    Fault.SUCCESS_FALLS: (
        "Watch the late episodes for what earns reward without success, and pay less for that. A curriculum that has "
        "made the task harder looks the same"
    ),
    Fault.REWARD_TERM_TAKEOVER: "Watch the late episodes. If the term that fell is the task, weigh the other one less",
    Fault.DORMANT_UNITS: "Check the scale of the observations and rewards",
    Fault.CRITIC_NOT_LEARNING: "Check that rewards are scaled to about 1, and that the observations tell states apart",
    Fault.FAILED: "Mend the cause of the error, and resume from the last checkpoint",
    Fault.SILENT: "Check its job for a time limit, a lack of memory or a hang, and resume from the last checkpoint",
}


def remedy_for(symptom: Symptom, trends: RunTrends) -> tuple[str, dict[str, Value]]:
    """In words, and as new values for those settings that the run recorded."""
    phrases, changes = [], {}
    for change in _changes(symptom, trends):
        setting = trends.setting(change.role)
        if setting and setting.key and (new := change.new(setting)) is not None:
            changes[setting.key] = new
            old = f" from {number_text(setting.number)}" if setting.number is not None and change.verb != "set" else ""
            to = "" if new is True else f" to {new if isinstance(new, str) else number_text(new)}"
            phrases.append(f"{change.verb} {setting.name}{old * bool(to)}{to}")
        elif setting and (not setting.key or (change is _SLOWER and setting.number is None)):  # such as a schedule
            phrases.append(f"{change.verb} {setting.name}")
    if not phrases and symptom.fault not in _ADVICE:
        phrases = [f"{change.verb} {change.role}" for change in _changes(symptom, trends)[:1]]
    listed = " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
    sentences = filter(None, [listed[:1].upper() + listed[1:], _ADVICE.get(symptom.fault)])
    return " ".join(f"{sentence}." for sentence in sentences), changes


def _more_value_weight(trends: RunTrends) -> _Change:
    """Gradients are clipped together, so a large value loss at the usual weight would bring the policy to a halt."""
    normalization, losses = trends.setting(Hparam.REWARD_NORMALIZATION), trends.of(Quantity.VALUE_LOSS)
    size = max(losses[0].late, 1.0) if losses and not (normalization and normalization.key) else 1.0
    weight = float(f"{USUAL_VALUE_WEIGHT / size:.1g}")
    return _at_least(Hparam.VALUE_WEIGHT, weight / 5, weight)


def _changes(symptom: Symptom, trends: RunTrends) -> tuple[_Change, ...]:
    match symptom.fault:
        case Fault.UPDATES_TOO_LARGE if trends.quantities.get(symptom.tags[0]) is Quantity.LEARNING_RATE:
            return (_MORE_ENTROPY,)  # the rate can go no lower, and a wider Gaussian moves by less KL
        case Fault.UPDATES_TOO_LARGE:
            return _SLOWER, _KL_LIMIT, _at_most(Hparam.CLIP_RANGE, 0.4, 0.2)
        case Fault.ENTROPY_COLLAPSE if trends.is_off_policy:
            return _at_least(Hparam.ENTROPY_WEIGHT, 0.05, 0.2), _SLOWER_IF_FAST
        case Fault.ENTROPY_COLLAPSE:
            return _MORE_ENTROPY, _SLOWER_IF_FAST
        case Fault.Q_DIVERGED | Fault.CRITIC_DIVERGED if trends.is_off_policy:
            # DQN copies its target network whole, and the others let theirs follow at every update.
            if trends.number(Hparam.TARGET_RATE) in (None, 1) and not trends.has_actor:
                return *_STEADY_TARGETS, _at_least(Hparam.TARGET_INTERVAL, 250, 500)
            return *_STEADY_TARGETS, _at_most(Hparam.TARGET_RATE, 0.02, 0.005)
        case Fault.CRITIC_DIVERGED:
            return _switch_on(Hparam.REWARD_NORMALIZATION), _SLOWER_IF_FAST
        case Fault.CRITIC_NOT_LEARNING:
            return _more_value_weight(trends), _switch_on(Hparam.REWARD_NORMALIZATION)
        case Fault.DORMANT_UNITS if (trends.number(Hparam.LEARNING_RATE) or 0) > 0.01:
            return (_SLOWER,)
        case Fault.DORMANT_UNITS:
            return _switch_on(Hparam.OBSERVATION_NORMALIZATION), _switch_on(Hparam.REWARD_NORMALIZATION)
        case Fault.NON_FINITE if not is_return_like(symptom.evidence):  # no setting mends a NaN reward
            return (_SLOWER,)
    return ()

"""The environments that a form offers."""

from importlib.util import find_spec

from ...envs.families.table import FAMILIES, family_of
from ...envs.team.ids import team_ids

_OTHER, _TEAMS, _MINATAR = "Other", "PettingZoo", "MinAtar"
_MINATAR_GAMES = "Asterix", "Breakout", "Freeway", "Seaquest", "SpaceInvaders"
"""Importing it to ask would take seconds, as it loads seaborn."""


def environments_by_family() -> dict[str, list[str]]:
    """It imports the families that are installed, so call it in a worker. Another is there with one example."""
    from gymnasium import registry

    from ...envs.making import register_family

    for each in FAMILIES:
        if each.title != _MINATAR:
            register_family(each)
    groups: dict[str, list[str]] = {each.title: [] for each in FAMILIES}
    groups |= {_TEAMS: team_ids(), _OTHER: []}
    if find_spec("minatar"):
        groups[_MINATAR] = [f"MinAtar/{game}-v{version}" for game in _MINATAR_GAMES for version in (0, 1)]
    for env_id, spec in sorted(registry.items(), key=lambda item: item[0].casefold()):
        # Gymnasium keeps the ids of versions that it has removed, only to say so.
        is_removed = getattr(spec.entry_point, "__module__", "").startswith("gymnasium.envs")
        family = family_of(env_id)
        title = family.title if family else "Atari" if str(spec.entry_point).startswith("ale_py.") else _OTHER
        if not is_removed and env_id not in (*groups[_TEAMS], *groups[_MINATAR]):
            groups[title].append(env_id)
    for each in FAMILIES:
        groups[each.title] = groups[each.title] or [each.example]
    return {title: env_ids for title, env_ids in groups.items() if env_ids}

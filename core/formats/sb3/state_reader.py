"""What Stable-Baselines3 saves beside a model. Rollouts and forks read these files, which hold nothing to show."""

import re

from ..internal import Ignorer
from ..reader import Folder

_NAME = re.compile(r".*(vec_?normalize|replay_buffer).*\.pkl", re.IGNORECASE)


class Sb3StateIgnorer(Ignorer):
    format = "sb3"
    generality = 13

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith(".pkl") and not folder.opened_file and _NAME.fullmatch(name) is not None

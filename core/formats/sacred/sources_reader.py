"""The copies of their code that Sacred's runs share. Comparing two runs reads them."""

from ..internal import Ignorer
from ..reader import Folder


class SacredSourcesIgnorer(Ignorer):
    format = "sacred"
    generality = 8

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not name.endswith(".py") or folder.path.name != "_sources":
            return False
        return folder.parent is not None and any(map(str.isdecimal, folder.parent.subfolders))

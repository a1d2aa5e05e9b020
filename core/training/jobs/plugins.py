from types import ModuleType

from ...base.plugins import classes_in
from ...base.plugins import load_plugin as load_plugin
from ...base.plugins import loaded_plugins as loaded_plugins
from ...base.plugins import refuse_within_plugin as refuse_within_plugin
from ..trainable import Trainable


def trainables_in(plugin: ModuleType) -> list[type[Trainable]]:
    return classes_in(plugin, Trainable)

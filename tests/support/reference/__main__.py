import os
from tempfile import TemporaryDirectory

from rollscope.gui.app import start_application

from . import FOLDER, api, commands, keys

with TemporaryDirectory() as home:
    os.environ.update(QT_QPA_PLATFORM="offscreen", ROLLSCOPE_HOME=home)
    application = start_application()
    for name, module in {"api": api, "commands": commands, "keys": keys}.items():
        (FOLDER / f"{name}.md").write_text(module.page(), "utf-8", newline="\n")

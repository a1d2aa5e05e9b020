"""The page of the command line. argparse's own help depends on the terminal and on the Python, so it is not used."""

import re

from rollscope.core.commands import COMMANDS, command_parser
from rollscope.core.commands.window import window_parser
from rollscope.core.index_search.config import SETTINGS
from rollscope.core.training.config.built_in import BUILT_IN
from rollscope.core.training.config.settings import describe_settings

from .markdown import code, document, escaped, link, table

WINDOW = ""
SECTIONS = {
    "Open the window": [WINDOW, "add-launcher"],
    "Read and compare logs": ["inspect", "doctor", "export", "compare", "figure", "diff"],
    "Be told, and tell others": ["watch", "report"],
    "Train and play": ["train", "resume", "fork", "sweep", "rollout"],
    "Replay episodes": ["episodes", "replay"],
    "Search for a band index": ["index-search"],
}
INTRODUCTION = """\
Every command also takes `--help`. Bad input ends it with one line on standard error and the exit status 2. See also the
[Python API](api.md) and the [window's keys](keys.md)."""


def parser_of(name):
    return command_parser(name) if name else window_parser()


def arguments_of(parser):
    return [action for action in parser._actions if action.dest != "help"]


def page():
    summaries = {WINDOW: "open the window"} | COMMANDS
    parsers = {name: parser_of(name) for names in SECTIONS.values() for name in names}
    contents = [(link(each.prog, code(each.prog)), _sentence(summaries[name])) for name, each in parsers.items()]
    blocks = [INTRODUCTION, table(["Command", "Use it to"], contents)]
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        for name in names:
            blocks += _command(parsers[name])
    return document("Commands", *blocks, *_settings())


def _command(parser):
    arguments = arguments_of(parser)
    needed = [_spelled(each) for each in arguments if each.required or not each.option_strings]
    yield f"### `{parser.prog}`"
    yield f"```sh\n{' '.join([parser.prog, *needed])} [options]\n```"
    yield from (_marked(paragraph) for paragraph in parser.description.split("\n\n"))
    yield table(["Argument", "Meaning"], [(code(_spelled(each)), _help(each)) for each in arguments])


def _spelled(action):
    value = action.metavar or ("{" + ",".join(action.choices) + "}" if action.choices else action.dest.upper())
    if action.option_strings:
        return ", ".join(action.option_strings) + ("" if action.nargs == 0 else f" {value}")
    return {"?": "[{}]", "*": "[{} ...]", "+": "{} ..."}.get(action.nargs, "{}").format(value)


def _help(action):
    text = _sentence(action.help % (vars(action) | {"choices": ", ".join(map(str, action.choices or ()))}))
    return f"{text} See {link('Settings')}." if "--set" in action.option_strings else text


def _sentence(text):
    return _marked(text[0].upper() + text[1:] + ".")


def _marked(text):
    return escaped(re.sub(r"(?<!\S)--[a-z-]+( [A-Z]+\b| \w+=\w+)?", r"`\g<0>`", " ".join(text.split())))


def _settings():
    yield "## Settings"
    yield "Change one with `--set KEY=VALUE`, or in Python with a keyword argument."
    yield "### For training"
    yield (
        "The columns give each algorithm's default, which the preset for an environment may replace. A dash means that "
        "the algorithm has no such setting."
    )
    by_meaning = {}
    for algo, config in BUILT_IN.items():
        for setting in describe_settings(config).values():
            by_meaning.setdefault((setting.name, _meaning(setting)), {})[algo] = _default(setting)
    rows = [
        (code(name), *(defaults.get(algo, "–") for algo in BUILT_IN), meaning)
        for (name, meaning), defaults in by_meaning.items()
    ]
    yield table(["Key", *map(str.upper, BUILT_IN), "Meaning"], rows)
    yield "### For an index search"
    rows = [(code(name), _default(setting), _meaning(setting)) for name, setting in SETTINGS.items()]
    yield table(["Key", "Default", "Meaning"], rows)


def _default(setting):
    return code(setting.format(setting.default)) or "none"


def _meaning(setting):
    choices = f" One of {', '.join(map(code, setting.choices))}." if setting.choices else ""
    return _sentence(setting.help) + choices + (" A fork cannot change it." if setting.shapes_weights else "")

"""Follow runs, and print a line of JSON when one finishes, fails, goes silent, turns NaN or collapses."""

import argparse
import os
import signal
import sys
import threading
from contextlib import ExitStack
from functools import partial

from ..alerts.delivery import DeliveryQueue, check_webhook, json_line, post_to_webhook, run_shell_command
from ..alerts.detection import Alert, AlertKind
from ..analysis.expressions.conditions import Condition
from ..analysis.expressions.syntax import ExpressionError
from ..analysis.figures.markup import printable
from ..base.errors import InputError
from ..base.numbers import counted
from ..base.plugins import load_plugin
from ..remote.address import shown_path
from ..remote.following import MirrorPhase
from ..workspace.alerts import Alerts, AlertSettings
from ..workspace.annotations import AnnotationStore
from ..workspace.background import InlineTask
from ..workspace.diagnoses import Diagnoses
from ..workspace.open_runs import OpenRuns
from .terminal import add_plugin_argument, local_or_remote, prints_to_stderr

WEBHOOK_VARIABLE = "ROLLSCOPE_WEBHOOK"
TICK_S = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=local_or_remote, metavar="PATH", help="a folder or file of logs")
    add(
        "--when",
        action="append",
        default=[],
        metavar="CONDITION",
        help="also alert when a run comes to meet this filter, such as 'last(train/approx_kl) > 0.1'; may repeat",
    )
    add(
        "--mute",
        action="append",
        default=[],
        choices=[kind.value for kind in AlertKind if kind is not AlertKind.CONDITION],
        help="leave out the alerts of this name; may repeat",
    )
    add("--exec", metavar="CMD", help="run this for each alert, with its line of JSON on standard input")
    add("--webhook", metavar="URL", help=f"post each alert to Slack or Discord (default: ${WEBHOOK_VARIABLE})")
    add("--timeout", type=float, default=30, metavar="SECONDS", help="for one try of either (default: %(default)s)")
    add("--retries", type=int, default=4, metavar="N", help="further tries after one fails (default: %(default)s)")
    add_plugin_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    if not (0 < arguments.timeout <= 86_400 and arguments.retries >= 0):
        raise InputError("--timeout must be above 0 and at most a day, and --retries cannot be negative")
    senders = {}
    if arguments.exec:
        senders["The command"] = partial(run_shell_command, arguments.exec, arguments.timeout)
    url = (os.environ.get(WEBHOOK_VARIABLE) or None) if arguments.webhook is None else arguments.webhook
    if url is not None:
        check_webhook(url)
        senders["The webhook"] = partial(post_to_webhook, url, arguments.timeout)
    with prints_to_stderr():
        for plugin in arguments.plugins:
            load_plugin(plugin)
    workspace, raised, ending = OpenRuns(), list[Alert](), threading.Event()
    alerts = Alerts(workspace, Diagnoses(workspace, InlineTask()), InlineTask())
    alerts.configure(AlertSettings(tuple(map(AlertKind, arguments.mute)), tuple(arguments.when)))
    alerts.raised.connect(lambda found: raised.extend(found))
    workspace.take_annotations(AnnotationStore().sync())
    with ExitStack() as stack:
        queues = [DeliveryQueue(name, send, arguments.retries, _say) for name, send in senders.items()]
        for queue in queues:
            stack.callback(queue.close)
        stack.callback(workspace.stop)
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: ending.set()))
        workspace.open(arguments.paths)
        has_begun, troubles = False, dict[object, str]()
        while not ending.wait(TICK_S):
            workspace.catch_up()
            stopped = [each for each in workspace.mirrors if each.phase is MirrorPhase.STOPPED]
            if stopped and (not has_begun or len(stopped) == len(workspace.roots)):
                raise InputError(f"cannot follow {stopped[0].address}: {stopped[0].cause}")
            troubles = _tell_troubles(workspace, troubles)
            if not (has_begun or workspace.busy):
                has_begun = True
                alerts.look()
                _begin(workspace, arguments.when)
            for alert in raised:
                for queue in queues:
                    queue.put(alert)
                print(json_line(alert), flush=True)
            raised.clear()


def _begin(workspace: OpenRuns, conditions: list[str]) -> None:
    """A name in a condition may yet be logged, so an unknown one is only pointed out."""
    for text in conditions if workspace.runs else ():
        try:
            Condition.parsed(text).check_names(workspace.runs.values())
        except ExpressionError as error:
            _say(f"So far, in --when: {error}")
    _say(f"Watching {counted(len(workspace.runs), 'run')}. Ctrl+C ends it.")


def _tell_troubles(workspace: OpenRuns, told: dict[object, str]) -> dict[object, str]:
    """Each once, for as long as it lasts."""
    problems = *workspace.problems, *(problem for each in workspace.runs.values() for problem in each.problems)
    troubles: dict[object, str] = {it.file: f"Problem in {shown_path(it.file)}: {it.message}" for it in problems}
    for mirror in workspace.mirrors:
        if mirror.phase is MirrorPhase.LIVE and mirror.address in told:
            _say(f"Connected to {mirror.address} again")
        elif mirror.is_offline or mirror.address in told:
            troubles[mirror.address] = f"No alerts while {mirror.address} is out of reach: {mirror.cause}"
    for key, text in troubles.items():
        if key not in told:
            _say(text)
    return troubles


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)

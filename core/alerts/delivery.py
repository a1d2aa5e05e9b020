"""Handing alerts to a command or a webhook, with time-outs and retries."""

import json
import re
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from ..base.errors import InputError
from ..base.stop_signals import kill_group
from .detection import Alert

FIRST_WAIT_S = 1.0
LONGEST_WAIT_S = 60.0
LONGEST_MESSAGE = 900
"""Discord takes 2,000 characters, and escaping may double them."""
_MARKDOWN = re.compile(r"[\\*_~`|<>#\[\]-]")


class DeliveryError(Exception):
    """Its message never holds the webhook's URL."""

    def __init__(self, cause: str, may_pass: bool = True, wait_s: float = 0.0) -> None:
        super().__init__(cause)
        self.may_pass, self.wait_s = may_pass, wait_s


def json_line(alert: Alert) -> str:
    fields = {"run": alert.run_name, "run_id": alert.run_id, "name": alert.kind, "step": alert.step}
    return json.dumps(fields | {"detail": alert.detail, "text": alert.text}, allow_nan=False)


def run_shell_command(command: str, timeout_s: float, alert: Alert) -> None:
    """The shell gets only the user's own `command`. The alert goes to its standard input."""
    # Its output goes to standard error, since standard output is for alerts.
    with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stdout=2, start_new_session=True) as process:
        try:
            process.communicate(f"{json_line(alert)}\n".encode(), timeout_s)
        except subprocess.TimeoutExpired:
            kill_group(process.pid)
            raise DeliveryError(f"it did not end within {timeout_s:g} s") from None
    if process.returncode:
        raise DeliveryError(f"it ended with status {process.returncode}", may_pass=process.returncode not in (126, 127))


def check_webhook(url: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = re.fullmatch(r"[!-~]+", url) and "@" not in parts.netloc
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    raise InputError("the webhook must be a URL that begins with https:// or http://, without spaces or a user name")


def webhook_message(alert: Alert) -> dict[str, object]:
    """Slack reads `text` and Discord `content`. Neither finds a mention or markup in what a run wrote."""
    text = alert.text if len(alert.text) <= LONGEST_MESSAGE else f"{alert.text[:LONGEST_MESSAGE]}…"
    # The servers that imitate Slack take a bare @name for a mention.
    text = text.encode(errors="replace").decode().replace("@", "@\N{ZERO WIDTH SPACE}")
    return {
        "text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "mrkdwn": False,
        "unfurl_links": False,
        "content": _MARKDOWN.sub(r"\\\g<0>", text),
        "allowed_mentions": {"parse": []},
    }


class _NoRedirects(HTTPRedirectHandler):
    """Following one would drop the message, and look like success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post_to_webhook(url: str, timeout_s: float, alert: Alert) -> None:
    headers = {"Content-Type": "application/json", "User-Agent": "Rollscope"}  # Discord refuses urllib's own
    request = Request(url, json.dumps(webhook_message(alert)).encode(), headers)
    try:
        build_opener(_NoRedirects).open(request, timeout=timeout_s).close()
    except HTTPError as error:
        with error:
            asked = re.fullmatch(r"\d+(\.\d+)?", error.headers.get("Retry-After", ""))
        may_pass = error.code in (408, 429) or error.code >= 500
        raise DeliveryError(f"it answered {error.code}", may_pass, float(asked[0]) if asked else 0) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            raise DeliveryError(f"it did not answer within {timeout_s:g} s") from None
        raise DeliveryError(getattr(cause, "strerror", None) or type(cause).__name__) from None


class DeliveryQueue:
    """Sends alerts in order from a thread of its own, so that a slow receiver holds up nothing else."""

    def __init__(self, name: str, send: Callable[[Alert], None], retries: int, warn: Callable[[str], object]) -> None:
        self._name, self._send, self._retries, self._warn = name, send, retries, warn
        self._pool = ThreadPoolExecutor(1, "rollscope-alerts")
        self._closing = threading.Event()
        self._has_given_up = False

    def put(self, alert: Alert) -> None:
        self._pool.submit(self._deliver, alert)

    def close(self) -> None:
        """What waits is still sent, up to the first failure."""
        self._closing.set()
        self._pool.shutdown()

    def _deliver(self, alert: Alert) -> None:
        failure, tries = DeliveryError("watching has ended"), 0
        while not self._has_given_up:
            try:
                return self._send(alert)
            except (DeliveryError, OSError) as error:
                failure = error if isinstance(error, DeliveryError) else DeliveryError(str(error))
            self._has_given_up = self._closing.is_set()
            if not failure.may_pass or tries == self._retries:
                break
            self._closing.wait(min(max(FIRST_WAIT_S * 2 ** min(tries, 16), failure.wait_s), LONGEST_WAIT_S))
            tries += 1
        self._warn(f"{self._name} did not take “{alert.title}”: {failure}")
        return None

"""Keeping credentials out of what is recorded or shown."""

import re
import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath

MASK = "***"

_ALWAYS = r"(?:(?:api|access|secret|private|auth)[_-]?key|secret|passw(?:or)?d|passphrase)"
_MAYBE = r"(?:token|key|credentials?)"
"""Also the names of much that is harmless, as in `eos_token`, so the value must look random."""
_IS = r"""["']?\]?[ \t]*(?::[ \t]*str[ \t]*=|[:=])[ \t]*"""
_RANDOM = r"(?=[\w./+=-]*\d)[\w./+=-]{16,}"
_SECRETS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(://)[^\s/@'\"]+(?=@)",
        rf"""({_ALWAYS}{_IS}["'])[^"'\r\n]+""",
        rf"""({_ALWAYS}{_IS})(?!(?:None|null|str)\b)[^\s"'$({{\[=,)][^\s"'(\[,)]*(?![^\s"',)])""",
        rf"""(--[\w-]{{0,40}}{_ALWAYS}[ \t]+["']?)[^\s"'$-][^\s"']*""",
        rf"""((?:{_MAYBE}{_IS}|[?&]sig(?:nature)?=|(?:-{_MAYBE}|bearer|wandb login)[ \t]+)["']?){_RANDOM}""",
        r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+",
        r"()\b(?-i:(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-|wandb_v1_|AIza)(?=[\w-]*[A-Z\d])[\w-]{30,})",
        r"()\b(?-i:A[KS]IA[A-Z\d]{16})\b",
    )
]
_SECRET_FILE = re.compile(
    r"\.env(rc|\..*)?|.*\.(env|pem|key|p12|pfx|jks|keystore|tfvars|tfstate)|id_(rsa|dsa|ecdsa|ed25519).*"
    r"|[._](netrc|pypirc|npmrc|pgpass|htpasswd|s3cfg|boto)|kaggle\.json|service[_-]?account.*"
    r"|.*(secret|credential|password|api[_-]?key).*|(.*[._-])?(token|key)s?(\.(txt|json))?",
    re.IGNORECASE,
)


def masked(text: str) -> str:
    """With `***` for what looks like a password, key or token. Lines stay as they are."""
    for secret in _SECRETS:
        text = secret.sub(rf"\1{MASK}", text)
    return text


def names_a_secret(key: str) -> bool:
    """Whether a setting's value is one, whatever it looks like."""
    return re.search(f"{_ALWAYS}$", key, re.IGNORECASE) is not None


def command_text(arguments: Iterable[str]) -> str:
    return masked(shlex.join(arguments))


def may_hold_secrets(path: str) -> bool:
    *folders, name = PurePosixPath(path).parts
    return bool(_SECRET_FILE.fullmatch(name)) or not {".ssh", ".aws", "secrets", ".secrets"}.isdisjoint(folders)

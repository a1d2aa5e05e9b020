"""The fuzz target for what a host says that it holds."""

import os
import re
import shutil
from unittest import mock

from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import Progress
from rollscope.core.remote.address import mirrors_folder, parse_address
from rollscope.core.remote.connections import connection_to
from rollscope.core.remote.mirror import Mirror
from support.events import EVENT_FILE, scalar_record
from support.mutating import WHOLE_NUMBERS, rearranged, scrambled
from support.points import write_files
from support.ssh_host import local_shell

FILES = {f"a/{EVENT_FILE}": scalar_record("loss", 1, 1), "a/model.pt": bytes(70_000), "b c/progress.csv": b"step\n1\n"}
NAMES = b"..", b"../out.csv", b"../../out.csv", b".", b"", b"a", b"\0", b"\xff", b"x" * 300, b"a\nb", b".draft-1"
KINDS = b"-rw", b"drw", b"lrw", b"prw"


def changed_listing(chance, text):
    *records, end = text.splitlines(keepends=True)
    for _ in range(chance.randint(1, 3)):
        place = chance.randrange(len(records))
        words = re.split(rb"([ /\n])", records[place])
        at = chance.choice([at for at, word in enumerate(words) if word.strip(b" /\n")] or [0])
        if re.fullmatch(rb"[\d.]+", words[at]):
            words[at] = b"%d" % (chance.choice(WHOLE_NUMBERS) * chance.choice([1, 1, 1, -1]))
        else:
            words[at] = chance.choice(KINDS if b"rw" in words[at] else NAMES)
        records[place] = b"".join(words)
    text = b"".join([*(rearranged(chance, records, records) if chance.random() < 0.3 else records), end])
    return scrambled(chance, text) if chance.random() < 0.2 else text


class Listings:
    """Nothing is written beside the mirror, and the next sound listing puts it right."""

    def __init__(self, seeds):
        write_files(seeds / "host/runs", FILES)
        for path in (seeds / "host").rglob("*"):
            os.utime(path, (1.7e9, 1.7e9))
        os.environ.update(ROLLSCOPE_SSH=local_shell(seeds / "host"), ROLLSCOPE_HOME=str(seeds / "home"))
        self.address = parse_address("box:runs")
        connection_to(self.address).connect(Progress())

    def __call__(self, chance, folder):
        shutil.rmtree(mirrors_folder(), ignore_errors=True)
        mirror, local = Mirror(self.address), self.address.local
        if chance.random() < 0.5:
            mirror.sync(Progress())
        unpack = mirror.connection.transport._decompressed

        def changed(output):
            return changed_listing(chance, text) if (text := unpack(output)).endswith(b"//end\n") else text

        try:
            with mock.patch.object(mirror.connection.transport, "_decompressed", changed):
                mirror.sync(Progress())
            is_refused = bool(mirror.problems)
        except InputError:
            is_refused = True
        assert all(path.is_relative_to(local) or path in local.parents for path in mirrors_folder().rglob("*"))
        Mirror(self.address).sync(Progress())
        files = {path.relative_to(local).as_posix(): path for path in local.rglob("[!.]*") if path.is_file()}
        assert files.keys() == FILES.keys(), list(files)
        assert all(files[name].read_bytes() == data for name, data in FILES.items() if not name.endswith(".pt"))
        return "a problem" if is_refused else "read"

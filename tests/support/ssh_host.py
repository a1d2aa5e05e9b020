"""A real sshd on loopback, with its own keys, home folder and client settings, behind a line that can be cut."""

import os
import shlex
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

SSHD = os.name == "posix" and shutil.which("sshd", path=f"{os.defpath}:/usr/sbin:/usr/local/sbin")
MISSING = "remote folders are not tested: there is no sshd (Debian's openssh-server)"
LOOPBACK = "127.0.0.1"

_NOISE = "echo 'Welcome to the cluster'; printf 'quota: 97%% \\377\\0'; echo 'module: cuda is not loaded' >&2; cd /\n"
_LOGIN = 'PATH={tools}:$PATH HOME={home} exec /bin/sh -c "$SSH_ORIGINAL_COMMAND"\n'


def local_shell(home):
    """For `ROLLSCOPE_SSH`: in place of any host, a shell on this machine. The arguments for `ssh` become a comment."""
    return f"HOME={shlex.quote(str(home))} exec sh #"


def make_key(file, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", file], check=True)
    return Path(f"{file}.pub").read_text()


class SshHost:
    """Each connection gets an `sshd -i`. The client's settings send every name to it, and read nothing in ~/.ssh."""

    def __init__(self, folder: Path, round_trip_s=0.0, is_noisy=True):
        self.folder, self.home, self.tools = folder, folder / "home", folder / "tools"
        self.log, self.known_hosts = folder / "sshd.log", folder / "known_hosts"
        self.is_up = True
        self.connections = self.bytes_down = self.turns = 0
        """`turns` counts how often the host answered after the client had spoken: the round trips."""
        self._delay_s, self._client_spoke, self._servers = round_trip_s / 2, False, []
        for each in self.home, self.tools:
            each.mkdir(parents=True)
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # as Debian's service does; root's sshd insists
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port = self._listener.getsockname()[1]
        self.known_hosts.write_text(f"test-host {make_key(folder / 'host_key')}")
        login = _LOGIN.format(tools=shlex.quote(str(self.tools)), home=shlex.quote(str(self.home)))
        (folder / "login").write_text(_NOISE * is_noisy + login)
        self.configure()
        self.command = f"ssh -F {shlex.quote(str(folder / 'ssh_config'))}"
        threading.Thread(target=self._accept, daemon=True).start()

    def configure(self, passphrases=("",), server="PasswordAuthentication no"):
        """With several passphrases, signing in takes a key for each."""
        keys = [self.folder / f"key{len(list(self.folder.glob('key*')))}-{n}" for n in range(len(passphrases))]
        (self.folder / "authorized").write_text("".join(map(make_key, keys, passphrases)))
        methods = ",".join(["publickey"] * len(keys)) or "password"
        (self.folder / "sshd_config").write_text(
            f"{server}\nHostKey {self.folder}/host_key\nAuthorizedKeysFile {self.folder}/authorized\nStrictModes no\n"
            f"UsePAM no\nUseDNS no\nPermitUserRC no\nPermitRootLogin yes\nAuthenticationMethods {methods}\n"
            f"KbdInteractiveAuthentication no\nSetEnv HOME={self.home}\nForceCommand /bin/sh {self.folder}/login\n"
        )
        identities = "".join(f"IdentityFile {key}\n" for key in keys or ["none"])
        (self.folder / "ssh_config").write_text(
            f"HostName {LOOPBACK}\nPort {self.port}\nHostKeyAlias test-host\nUserKnownHostsFile {self.known_hosts}\n"
            f"GlobalKnownHostsFile /dev/null\nIdentityAgent none\nIdentitiesOnly yes\nUpdateHostKeys no\n"
            f"KexAlgorithms curve25519-sha256\n{identities}"
        )

    def add_tool(self, name, script):
        """It comes first on the host's PATH. `$real` in the script is the tool that it stands in for."""
        (self.tools / name).write_text(f"#!/bin/sh\nreal={shutil.which(name)}\n{script}\n")
        (self.tools / name).chmod(0o755)

    def cut(self):
        """Until `is_up` is set again."""
        self.is_up = False
        while self._servers:
            server, *ends = self._servers.pop()
            for end in ends:
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)
                end.close()
            server.terminate()
            server.wait()

    def close(self):
        self.cut()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if not self.is_up:
                    client.close()
                    continue
                self.connections += 1
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ours, theirs = socket.socketpair()
                with theirs:
                    command = [SSHD, "-i", "-f", self.folder / "sshd_config", "-E", self.log]
                    self._servers.append((subprocess.Popen(command, stdin=theirs, stdout=theirs), client, ours))
                for source, sink in (client, ours), (ours, client):
                    waiting = SimpleQueue()
                    threading.Thread(target=self._take, args=(source, waiting, sink is client), daemon=True).start()
                    threading.Thread(target=self._give, args=(waiting, sink), daemon=True).start()

    def _take(self, source, waiting, is_down):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                self.bytes_down += len(data) * is_down
                self.turns += is_down and self._client_spoke
                self._client_spoke = not is_down
                waiting.put((time.monotonic() + self._delay_s, data))
        waiting.put(None)

    def _give(self, waiting, sink):
        with suppress(OSError):
            for due, data in iter(waiting.get, None):
                if (early_s := due - time.monotonic()) > 0:
                    time.sleep(early_s)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

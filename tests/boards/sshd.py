"""A real sshd on loopback with keys of its own, whose login has nothing but BusyBox."""

import contextlib
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Sshd:
    """The test listens, and starts `sshd -i` on each connection, so that it can also cut one."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.connections = []
        self.servers = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.write_files()
        threading.Thread(target=self.serve, daemon=True).start()

    def write_files(self):
        folder = self.folder
        for made in (self.home, folder / "bin"):
            made.mkdir(parents=True)
        subprocess.run([shutil.which("busybox"), "--install", "-s", folder / "bin"], check=True)
        (folder / "bin/ld").symlink_to(shutil.which("ld"))  # Part of PoCL's compiler.
        for key in ("host_key", "user_key"):
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
            )
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)

        kept = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        pocl_cache = os.environ.get("POCL_CACHE_DIR", Path.home() / ".cache/pocl/kcache")
        env = kept | {"HOME": self.home, "PATH": folder / "bin", "POCL_CACHE_DIR": pocl_cache}
        login = shlex.join(["env", "-i", *(f"{name}={value}" for name, value in env.items())])
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/user_key.pub\n"
            "StrictModes no\nPasswordAuthentication no\nUsePAM no\n"
            f"ForceCommand cd {self.home}; echo Welcome; "
            f'exec {login} sh -c "$SSH_ORIGINAL_COMMAND"\n'
        )
        (folder / "known_hosts").write_text("board " + (folder / "host_key.pub").read_text())
        (folder / "ssh_config").write_text(
            f"HostName 127.0.0.1\nPort {self.listener.getsockname()[1]}\nUser {getpass.getuser()}\n"
            f"IdentityFile {folder}/user_key\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"HostKeyAlias board\nUserKnownHostsFile {folder}/known_hosts\n"
        )

    def serve(self):
        command = ["/usr/sbin/sshd", "-i", "-f", self.folder / "sshd_config"]
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                self.connections.append(connection)
                server = subprocess.Popen(
                    command, stdin=connection, stdout=connection, stderr=subprocess.DEVNULL
                )
                self.servers.append(server)

    def cut(self):
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def refuse(self):
        """The port stays ours, and no longer listens."""
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.refuse()
        self.cut()
        for server in self.servers:
            server.wait(30)
        for opened in [self.listener, *self.connections]:
            opened.close()

    def processes(self):
        """The command lines of all that runs on the board, and of this test's ssh and sshd."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                command = (process / "cmdline").read_text(errors="replace")
                if (process / "cwd").readlink() == self.home or str(self.folder) in command:
                    found.append(command)
        return found

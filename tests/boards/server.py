"""What the boards on loopback have in common."""

import contextlib
import os
import shutil
import socket
import threading
import time
from pathlib import Path


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Server:
    """The test listens, and hands each connection to `attend`, so that it can also cut one."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.connections = []
        for made in (self.home, folder / "bin"):
            made.mkdir(parents=True)
        (folder / "bin/ld").symlink_to(shutil.which("ld"))  # Part of PoCL's compiler.
        kept = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        pocl_cache = os.environ.get("POCL_CACHE_DIR", Path.home() / ".cache/pocl/kcache")
        self.login = kept | {
            "HOME": self.home,
            "PATH": folder / "bin",
            "POCL_CACHE_DIR": pocl_cache,
        }
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                self.connections.append(connection)
                self.attend(connection)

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
        for opened in [self.listener, *self.connections]:
            opened.close()

    def processes(self):
        """The command lines of all that runs on the board, and of this test's clients."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                command = (process / "cmdline").read_text(errors="replace")
                if (process / "cwd").readlink() == self.home or str(self.folder) in command:
                    found.append(command)
        return found

"""A stand-in for adb's daemon, behind the real `adb` and a server of the test's own.

It follows adb's protocol.txt and version 2 of its shell protocol. As on Android, the shell is mksh
and the tools are Toybox's.
"""

import contextlib
import os
import selectors
import shutil
import signal
import socket
import struct
import subprocess
import threading
import uuid
from pathlib import Path

from tests.boards.server import Server, wait_until

MESSAGE = struct.Struct("<4s5I")
PACKET = struct.Struct("<BI")
STDIN, STDOUT, STDERR, EXIT, CLOSE_STDIN = range(5)
VERSION, MOST_BYTES = 0x01000001, 256 * 1024


class Shell:
    """One command, on the stream that both ends call `number`."""

    def __init__(self, line, number, command):
        self.line, self.number = line, number
        self.received = b""
        self.may_write = threading.Semaphore()
        self.is_open = True
        # The daemon gives a command one socket as both stdin and stdout.
        (self.io, its_io), (self.err, its_err) = socket.socketpair(), socket.socketpair()
        with its_io, its_err:
            self.process = subprocess.Popen(
                [line.board.folder / "bin/sh", "-c", command],
                stdin=its_io,
                stdout=its_io,
                stderr=its_err,
                cwd=line.board.home,
                env=line.board.login,
                start_new_session=True,
            )

    def take(self, data):
        self.received += data
        while len(self.received) >= PACKET.size:
            kind, size = PACKET.unpack_from(self.received)
            end = PACKET.size + size
            if len(self.received) < end:
                return
            body, self.received = self.received[PACKET.size : end], self.received[end:]
            with contextlib.suppress(OSError):
                if kind == STDIN:
                    self.io.sendall(body)
                elif kind == CLOSE_STDIN:
                    self.io.shutdown(socket.SHUT_WR)

    def write(self, kind, body):
        if self.is_open:
            self.may_write.acquire()
            self.line.send(b"WRTE", self.number, self.number, PACKET.pack(kind, len(body)) + body)

    def pass_outputs(self):
        with self.io, self.err, selectors.DefaultSelector() as outputs:
            outputs.register(self.io, selectors.EVENT_READ, STDOUT)
            outputs.register(self.err, selectors.EVENT_READ, STDERR)
            while outputs.get_map():
                for ready, _ in outputs.select():
                    try:
                        body = ready.fileobj.recv(4096)
                    except ConnectionResetError:
                        body = b""
                    if body:
                        self.write(ready.data, body)
                    else:
                        outputs.unregister(ready.fileobj)
        status = self.process.wait()
        self.write(EXIT, bytes([status if status >= 0 else 128 - status]))
        self.line.send(b"CLSE", self.number, self.number)

    def hang_up(self):
        self.is_open = False
        self.may_write.release()
        self.process.send_signal(signal.SIGHUP)
        for stream in (self.io, self.err):
            with contextlib.suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)


class Line:
    """One connection from the server."""

    def __init__(self, board, connection):
        self.board, self.connection = board, connection
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lock = threading.Lock()
        self.shells = {}

    def send(self, command, first, second, data=b""):
        magic = int.from_bytes(command, "little") ^ 0xFFFFFFFF
        header = MESSAGE.pack(command, first, second, len(data), sum(data), magic)
        with self.lock, contextlib.suppress(OSError):
            if not self.board.is_silent:
                self.connection.sendall(header + data)

    def listen(self):
        with contextlib.suppress(OSError), self.connection.makefile("rb") as stream:
            while len(header := stream.read(MESSAGE.size)) == MESSAGE.size:
                command, number, _, size, _, _ = MESSAGE.unpack(header)
                self.answer(command, number, stream.read(size))
        for shell in self.shells.values():
            shell.hang_up()

    def answer(self, command, number, data):
        if command == b"CNXN":
            self.send(b"CNXN", VERSION, MOST_BYTES, b"device::features=shell_v2")
        elif command == b"OPEN":
            service, _, script = data.rstrip(b"\0").decode().partition(":")
            assert {"shell", "v2", "raw"} <= set(service.split(","))
            shell = self.shells[number] = Shell(self, number, script)
            self.send(b"OKAY", number, number)
            threading.Thread(target=shell.pass_outputs, daemon=True).start()
        elif number not in self.shells:
            return
        elif command == b"OKAY":
            self.shells[number].may_write.release()
        elif command == b"WRTE":
            self.shells[number].take(data)
            self.send(b"OKAY", number, number)
        elif command == b"CLSE":
            self.shells.pop(number).hang_up()


class Adbd(Server):
    transport = "adb"

    def __init__(self, folder):
        self.is_silent = False
        super().__init__(folder)
        self.host = f"127.0.0.1:{self.port}"
        toybox = shutil.which("toybox")
        for tool in set(subprocess.check_output([toybox], text=True).split()) - {"sh"}:
            (folder / "bin" / tool).symlink_to(toybox)
        (folder / "bin/sh").symlink_to(shutil.which("mksh"))

        # This server has its own socket and keys, and looks for no other devices.
        adb = ["adb", "-L", f"localabstract:espalier-{uuid.uuid4().hex}"]
        self.variables = {"ESPALIER_ADB": " ".join(adb)}
        alone = {"HOME": folder, "TMPDIR": folder, "ADB_USB": "0", "ADB_EMU": "0", "ADB_MDNS": "0"}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.server = subprocess.Popen(
            [*adb, "server", "nodaemon"], env=alone | {"PATH": os.environ["PATH"]}, **quiet
        )
        try:
            wait_until(lambda: adb[2].split(":")[1] in Path("/proc/net/unix").read_text())
            subprocess.run([*adb, "connect", self.host], check=True, timeout=30, **quiet)
        except BaseException:
            self.close()
            raise

    def attend(self, connection):
        threading.Thread(target=Line(self, connection).listen, daemon=True).start()

    def answers(self, tool, text):
        """Makes a tool of the board's print that."""
        (self.folder / "bin" / tool).unlink(missing_ok=True)
        (self.folder / "bin" / tool).write_text(f"#!/bin/sh\necho {text}\n")
        (self.folder / "bin" / tool).chmod(0o755)

    def close(self):
        self.server.kill()
        self.server.wait()
        super().close()

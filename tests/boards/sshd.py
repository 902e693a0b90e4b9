"""A real sshd on loopback with keys of its own, whose login has nothing but BusyBox."""

import getpass
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.boards.server import Server


class Sshd(Server):
    transport = "ssh"
    host = "board"

    def __init__(self, folder):
        self.servers = []
        super().__init__(folder)
        self.variables = {"ESPALIER_SSH": f"ssh -F {folder}/ssh_config"}
        subprocess.run([shutil.which("busybox"), "--install", "-s", folder / "bin"], check=True)
        for key in ("host_key", "user_key"):
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
            )
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)

        login = shlex.join(
            ["env", "-i", *(f"{name}={value}" for name, value in self.login.items())]
        )
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/user_key.pub\n"
            "StrictModes no\nPasswordAuthentication no\nUsePAM no\n"
            f"ForceCommand cd {self.home}; echo Welcome; "
            f'exec {login} sh -c "$SSH_ORIGINAL_COMMAND"\n'
        )
        (folder / "known_hosts").write_text("board " + (folder / "host_key.pub").read_text())
        (folder / "ssh_config").write_text(
            f"HostName 127.0.0.1\nPort {self.port}\nUser {getpass.getuser()}\n"
            f"IdentityFile {folder}/user_key\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"HostKeyAlias board\nUserKnownHostsFile {folder}/known_hosts\n"
        )

    def attend(self, connection):
        command = ["/usr/sbin/sshd", "-i", "-f", self.folder / "sshd_config"]
        self.servers.append(
            subprocess.Popen(
                command, stdin=connection, stdout=connection, stderr=subprocess.DEVNULL
            )
        )

    def close(self):
        super().close()
        for server in self.servers:
            server.wait(30)

"""What a cluster does to a run: it kills ranks, and puts a network between them."""

import os
import random
import signal
import subprocess
import time

import pytest

from tests.ranks.launch import MPIRUN, arguments, gap, model_bytes, mpirun, ranks_of, run, write_job


def test_a_rank_killed_at_any_moment_leaves_a_run_that_resumes_to_the_same_bytes(espalier):
    changes = [
        f"stages.{stage}.{key}"
        for stage in ("dense", "prune")
        for key in ("iterations=200", "checkpoint_every=3")
    ]
    run(write_job(espalier), 2, "warm", *changes)
    start = time.monotonic()
    run(espalier, 2, "whole", *changes)
    seconds = time.monotonic() - start
    draws = random.Random(1)
    killed = resumed = 0
    for attempt in range(60):
        out = f"cut{attempt}"
        launcher = espalier.start(*arguments(out, *changes), launcher=mpirun(2))
        while len(ranks := ranks_of(launcher)) < 2 and launcher.poll() is None:
            time.sleep(0.01)
        time.sleep(moment := draws.uniform(0, seconds))
        victim = ranks[killed % 2]
        if victim in ranks_of(launcher):
            os.kill(victim, signal.SIGKILL)
        launcher.communicate(timeout=30)
        if launcher.returncode == 0:
            assert (espalier.folder / out / "report.json").exists()
            seconds = moment  # It had finished by then, so the machine is less busy than it was.
            continue
        killed += 1
        # mpirun sends its last signal and goes, so a rank may need a moment more.
        deadline = time.monotonic() + 5
        while any(os.path.exists(f"/proc/{rank}/cwd") for rank in ranks):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        for checkpoint in (espalier.folder / out).glob("checkpoints/*.ckpt"):
            espalier("inspect", checkpoint)
        said = espalier(*arguments(out, *changes), "--resume", launcher=mpirun(2)).stderr
        resumed += "resuming stage" in said
        assert model_bytes(espalier, out) == model_bytes(espalier, "whole")
        if killed == 20:
            break
    print(f"{killed} kills, of which {resumed} came in the middle of a stage")
    assert killed == 20 and resumed >= 5


@pytest.fixture
def two_machines(tmp_path):
    """Two network namespaces with a cable between them. Gives a launcher for so many ranks."""
    names = [f"espalier{os.getpid()}{side}" for side in "ab"]
    addresses = ["192.0.2.1", "192.0.2.2"]

    def ip(*words):
        return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout

    try:
        ip("netns", "add", names[0])
    except subprocess.CalledProcessError as refusal:
        pytest.skip(f"network namespaces cannot be made: {refusal.stderr}")
    try:
        ip("netns", "add", names[1])
        ip(
            "-n",
            names[0],
            "link",
            "add",
            "cable",
            "type",
            "veth",
            "peer",
            "cable",
            "netns",
            names[1],
        )
        for name, address in zip(names, addresses, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "cable")
            for link in "lo", "cable":
                ip("-n", name, "link", "set", link, "up")
        # In place of ssh. With a host name of its own, MPI takes it for another machine.
        agent = tmp_path / "agent"
        agent.write_text(
            "#!/bin/sh\nshift\n"
            f'exec ip netns exec {names[1]} unshare --uts sh -c "hostname far; $*"\n'
        )
        agent.chmod(0o755)
        inside = ["ip", "netns", "exec", names[0]]

        def launcher(ranks):
            hosts = f"{addresses[0]}:1,{addresses[1]}:{ranks - 1}"
            agents = ["--mca", "plm_rsh_agent", str(agent)]
            return [*inside, *MPIRUN, *agents, "--host", hosts, "-n", str(ranks)]

        counter = "/sys/class/net/cable/statistics/rx_bytes"
        yield launcher, lambda: int(ip(*inside[1:], "cat", counter))
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_on_two_machines_train_and_refit_as_one_process_does(espalier, two_machines, ranks):
    launcher, bytes_received = two_machines
    refit = [
        "model={from: trained1/checkpoints/00000008-dense.ckpt}",
        "stages=[{refit: true, sparsity: {target: 0.5, include: '*'}}]",
    ]
    for name, changes in {"trained": [], "refitted": refit}.items():
        run(write_job(espalier), 1, f"{name}1", *changes)
        before = bytes_received()
        report = espalier.json(*arguments(name, *changes), launcher=launcher(ranks))
        assert report["ranks"] == ranks
        assert bytes_received() - before > 100_000
        print(name, ranks, "ranks:", difference := gap(espalier, f"{name}1", name))
        assert difference < 1e-3

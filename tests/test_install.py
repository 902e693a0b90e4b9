"""Installs, from the .deb and from a git URL, and uses each outside the checkout. The git URL gives
the last commit on main."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent
JOBS = len(os.sched_getaffinity(0))


def run(*command, cwd=None, **env):
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def do_the_main_job(prefix, folder, boards):
    program = prefix / "bin/espalier"
    out = run(
        program,
        "run",
        "run.yaml",
        "--out",
        "out",
        "--set",
        f"boards=[{', '.join(boards)}]",
        cwd=folder,
    )
    assert out.endswith("\nPASS\n") and all(f"ok: on {board}" in out for board in boards)
    compress = ["compress", "out/model.onnx", "--data", "data", "--minutes", 0.2]
    assert run(program, *compress, cwd=folder).endswith("\nPASS\n")
    run(program, "pack", "out/model.onnx", "-o", "model.pack", cwd=folder)
    run(prefix / "bin/espalier-runner", "time", "model.pack", "--runs", 1, cwd=folder)


def build_example(source, folder, *flags):
    run(
        "cmake",
        "-G",
        "Ninja",
        "-S",
        source,
        "-B",
        folder / "example",
        "-DCMAKE_BUILD_TYPE=Release",
        *flags,
    )
    run("cmake", "--build", folder / "example", "--parallel", JOBS)
    return folder / "example/classify"


def check_example(program, folder):
    x, y = (np.load(folder / f"data/test_{part}.npy")[:10] for part in "xy")
    for pixels, label in zip(x, y, strict=True):
        Image.fromarray(pixels).save(folder / "x.png")
        assert int(run(program, "model.pack", "x.png", cwd=folder).split()[0]) == label


@pytest.fixture(scope="module")
def deb():
    return run(ROOT / "scripts/package").strip()


def test_the_deb_does_the_main_job_and_serves_other_projects(espalier, deb):
    folder = espalier.folder
    run("dpkg-deb", "--extract", deb, folder / "root")
    prefix = folder / "root/usr"
    do_the_main_job(prefix, folder, ["host", "qemu-aarch64", "qemu-armhf"])
    example = prefix / "share/espalier/examples/classify"
    check_example(build_example(example, folder, f"-DCMAKE_PREFIX_PATH={prefix}"), folder)

    (config,) = prefix.glob("lib/**/pkgconfig/espalier.pc")
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", config))
    run(
        "cc",
        example / "classify.c",
        "-o",
        folder / "plain",
        *flags,
        f"-Wl,-rpath,{config.parent.parent}",
    )
    check_example(folder / "plain", folder)

    toolchain = folder / "sdk.cmake"
    toolchain.write_text(
        (ROOT / "cmake/toolchains/armhf.cmake").read_text()
        + "set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)\n"
    )
    time = ["time", "model.pack", "--board", "qemu-armhf", "--toolchain", toolchain]
    assert "PASS" in run(
        prefix / "bin/espalier", *time, cwd=folder, ESPALIER_CACHE=str(folder / "cache")
    )


def test_the_deb_depends_on_every_library_that_it_loads(espalier, deb):
    run("apt-get", "install", "--simulate", deb)
    depends = re.findall(r"[a-z][\w.+-]+", run("dpkg-deb", "--field", deb, "Depends"))
    owned = run(
        "dpkg",
        "--listfiles",
        *(name for name in depends if name not in ("libopencl1", "opencl-icd")),
    )
    for library in re.findall(
        r"NEEDED.*\[(.*)\]", run("readelf", "-d", espalier.build / "bin/espalier")
    ):
        assert f"/{library}\n" in owned


def test_a_git_url_installs_and_serves_fetchcontent(espalier):
    folder = espalier.folder
    url = ROOT.as_uri()
    run("git", "clone", "--branch", "main", url, folder / "clone")
    # Installing fails unless the script has left the C library and the runner too.
    run(folder / "clone/scripts/build")
    run("cmake", "--install", folder / "clone/build", "--prefix", folder / "prefix")
    run("rm", "-rf", folder / "clone")
    do_the_main_job(folder / "prefix", folder, ["host"])
    check_example(
        build_example(
            folder / "prefix/share/espalier/examples/classify", folder, f"-DESPALIER_GIT={url}"
        ),
        folder,
    )


def compress_as_the_readme_says(venv, folder):
    """Its lines of Python, on a model of the names that they have."""
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    run(ROOT / "examples/practice/make.py", cwd=folder, PATH=f"{venv}/bin:{os.environ['PATH']}")
    script = re.sub(r"mean=.*?\], std=.*?\]", "mean=0.5, std=0.5, minutes=0.5", script)
    script = script.replace("batch)", "__import__('numpy').zeros((1, 1, 28, 28)))")
    run(venv / "bin/python", "-c", script, cwd=folder / "practice")
    (pack,) = folder.glob("practice/runs/*/model.pack")
    assert "PASS on host" in run(venv / "bin/espalier", "time", pack)


def test_a_wheel_and_a_git_url_each_compress_a_model(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, "-w", tmp_path)
    for name, source in {
        "wheel": next(tmp_path.glob("*.whl")),
        "git": f"git+{ROOT.as_uri()}",
    }.items():
        venv = tmp_path / name / "venv"
        run(sys.executable, "-m", "venv", venv)
        run(venv / "bin/pip", "install", source)
        compress_as_the_readme_says(venv, venv.parent)

"""The installed tree, and how the project's scripts install what it needs."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BUILD, ROOT


def test_a_moved_tree_replays_and_outside_programs_link_it():
    done = subprocess.run(
        [ROOT / "tools/check-install", "--tree"], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("check-install: ok") == 2


def test_the_tarball_needs_only_glibc():
    done = subprocess.run(
        [ROOT / "tools/check-install", "--packages"], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert "ok: the tarball needs only glibc" in done.stdout


def test_the_installed_headers_are_the_documented_ones_and_what_they_include(tmp_path):
    script = f"-DCMAKE_INSTALL_PREFIX={tmp_path}", "-P", BUILD / "cmake_install.cmake"
    cmake = re.search("^CMAKE_COMMAND:INTERNAL=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    subprocess.run([cmake[1], *script], check=True, capture_output=True)
    folder = tmp_path / "include/commreplay"

    pending = set(re.findall(r"`(\S+\.h)`", (ROOT / "docs/install.md").read_text()))
    needed = set()
    while pending:
        header = pending.pop()
        needed.add(header)
        text = (folder / header).read_text()
        # The CMake package finds none of these.
        assert not re.search(r'#include ["<](cereal|nlohmann|cuda|nccl\.h|mpi\.h)', text), header
        pending |= set(re.findall(r'#include "((?:trace_schema|replay)/.*?)"', text)) - needed
    assert needed == {str(path.relative_to(folder)) for path in folder.rglob("*.h")}


class Host:
    """A copy of the set-up scripts, on a host whose package managers are stand-ins."""

    def __init__(self, folder):
        self.folder = folder
        self.copy("tools/setup", "tools/toolchain.sh", "environment.yml")
        (folder / "bin").mkdir()
        self.link("bash", "env", "dirname", "nproc", "cmp", "cp", "rm", "mkdir", "tail", "grep")
        (folder / "calls").touch()
        self.script("cmake", "")
        self.script("id", "echo 1000")
        self.script("dpkg-query", "")

    def copy(self, *names):
        for name in names:
            (self.folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / name, self.folder / name)

    def link(self, *programs):
        for name in programs:
            (self.folder / "bin" / name).symlink_to(shutil.which(name))

    def script(self, name, body):
        path = self.folder / "bin" / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def has(self, *names):
        bodies = {"apt-get": "", "sudo": '[ "$1" = -n ] || exec "$@"'}
        for name in names:
            body = bodies.get(name, "mkdir -p .cache/conda")
            self.script(name, body if name == "sudo" else f"echo {name} >> calls\n{body}")

    def run(self, command="tools/setup", exit=0, **env):
        done = subprocess.run(
            [self.folder / "bin/bash", "-c", command],
            cwd=self.folder,
            env={"PATH": str(self.folder / "bin"), **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == exit, done.stderr
        return done.stdout + done.stderr

    def calls(self):
        return (self.folder / "calls").read_text().split()


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@pytest.mark.parametrize(
    ("programs", "choice", "used"),
    [
        (("apt-get", "sudo", "micromamba"), "auto", {"apt-get"}),
        (("apt-get", "micromamba", "conda"), "auto", {"micromamba"}),
        (("mamba", "conda"), "auto", {"mamba"}),
        (("conda",), "auto", {"conda"}),
        (("apt-get", "sudo", "micromamba"), "conda", {"micromamba"}),
        (("apt-get", "sudo", "micromamba"), "none", set()),
    ],
)
def test_conda_is_used_when_apt_is_out_of_reach_or_on_request(host, programs, choice, used):
    host.has(*programs)
    host.run(COMMREPLAY_PACKAGES=choice)
    assert set(host.calls()) == used


def test_a_sudo_that_refuses_is_no_sudo(host):
    host.has("apt-get", "micromamba")
    host.script("sudo", "exit 1")
    host.run()
    assert host.calls() == ["micromamba"]


def test_a_user_whose_host_has_every_package_installs_nothing(host):
    host.has("apt-get", "micromamba")
    host.script("dpkg-query", "printf installed")
    host.run()
    assert host.calls() == []


def test_says_what_to_do_without_any_way_to_install(host):
    assert "going on with what is here" in host.run()
    host.has("apt-get")
    assert "no micromamba, mamba or conda" in host.run(exit=1)
    assert "expected auto, apt" in host.run(exit=2, COMMREPLAY_PACKAGES="yum")


def test_the_environment_is_made_again_only_if_it_failed_or_its_file_changed(host):
    host.script("micromamba", "mkdir -p .cache/conda; echo no space left; exit 1")
    assert "no space left" in host.run(exit=1)
    host.has("micromamba")
    host.run()
    host.run()
    assert host.calls() == ["micromamba"]
    (host.folder / "environment.yml").write_text("changed")
    host.run()
    assert host.calls() == ["micromamba"] * 2


def test_a_build_folder_follows_a_change_of_toolchain(host):
    cache = host.folder / "build/CMakeCache.txt"
    cache.parent.mkdir()
    cache.write_text("CMAKE_CXX_COMPILER:FILEPATH=/usr/bin/c++\n")
    prepare = 'source tools/toolchain.sh; use_toolchain; forget_other_toolchain; echo "$CXX"'
    host.has("micromamba")
    host.run()
    assert host.run(prepare, COMMREPLAY_PACKAGES="apt", CXX="own") == "own\n"
    assert cache.exists()
    assert ".cache/conda/bin/c++" in host.run(prepare, CXX="own")
    assert not cache.exists()


def test_slurm_is_unpacked_once_and_never_installed(host):
    host.copy("tools/fetch-slurm")
    host.link("flock", "ln", "mv", "sleep", "touch")
    calls = host.folder / "calls"
    host.script("apt-get", f'echo "$@" >> {calls}; sleep 0.2; touch slurmd.deb')
    host.script("dpkg-deb", 'mkdir -p "$3/usr/sbin"; touch "$3/usr/sbin/slurmd-wlm"')
    with ThreadPoolExecutor(3) as callers:
        list(callers.map(host.run, ["tools/fetch-slurm"] * 3))
    verbs = [word for word in host.calls() if word in ("update", "download", "install")]
    assert verbs == ["update", "download"]
    assert (host.folder / ".cache/slurm/usr/sbin/slurmd").exists()


@pytest.fixture
def install_torch(host):
    """The command that runs install-torch on the host, whose uv is a slow stand-in."""
    host.copy("tools/capture/install-torch")
    host.link("flock", "ln", "sleep", "touch")
    host.script("python3", 'mkdir -p "$5/bin"; ln -sf /bin/true "$5/bin/python"')
    host.script("uv", "echo uv >> calls; sleep 0.5; [ ! -e offline ]")
    (host.folder / ".venv").symlink_to(".")
    return "tools/capture/install-torch 1.2.3"


def test_callers_at_the_same_time_share_one_installation_of_pytorch(host, install_torch):
    with ThreadPoolExecutor(3) as callers:
        outputs = list(callers.map(host.run, [f"{install_torch} 2>/dev/null"] * 3))
    assert outputs == [f"{host.folder}/.cache/torch-1.2.3/bin/python\n"] * 3
    assert host.calls() == ["uv"]


def test_a_failed_installation_of_pytorch_is_tried_again(host, install_torch):
    (host.folder / "offline").touch()
    host.run(install_torch, exit=1)
    (host.folder / "offline").unlink()
    host.run(install_torch)
    assert host.calls() == ["uv", "uv"]

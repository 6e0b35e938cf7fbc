"""Resolves the dependencies from wheels alone, for each platform that docs/installing.md lists.

    python .ci/wheels.py PYTHON_VERSION...

uv does not know a target's `platform_release`, so the project's own markers are evaluated here.
"""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[1]
SYSTEMS = {"linux": "Linux", "darwin": "Darwin", "win32": "Windows"}


class Target(NamedTuple):
    wheels: str  # uv's name for the platform.
    sys_platform: str
    machine: str
    release: str
    pdf_library: str  # The one that should print there.
    macos: str = ""


TARGETS = {
    "Linux x86-64": Target(
        "x86_64-manylinux_{glibc}", "linux", "x86_64", "6.8.0-45-aws", "plutoprint"
    ),
    "Linux ARM": Target(
        "aarch64-manylinux_{glibc}", "linux", "aarch64", "6.8.0-45-aws", "weasyprint"
    ),
    "macOS 13 ARM": Target("aarch64-apple-darwin", "darwin", "arm64", "22.6.0", "weasyprint", "13"),
    "macOS 13 Intel": Target(
        "x86_64-apple-darwin", "darwin", "x86_64", "22.6.0", "weasyprint", "13"
    ),
    "macOS 15 ARM": Target("aarch64-apple-darwin", "darwin", "arm64", "24.6.0", "plutoprint", "15"),
    "macOS 15 Intel": Target(
        "x86_64-apple-darwin", "darwin", "x86_64", "24.6.0", "weasyprint", "15"
    ),
    "Windows": Target("x86_64-pc-windows-msvc", "win32", "AMD64", "11", "plutoprint"),
    "Alpine": Target("x86_64-unknown-linux-musl", "linux", "x86_64", "6.12.1-0-lts", "weasyprint"),
}


def declared(name):
    if name == "Alpine":
        script = ROOT / "tools" / "alpine_requirements.py"
        return subprocess.check_output([sys.executable, script], text=True).splitlines()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return project["project"]["dependencies"]


def required(name, python):
    target = TARGETS[name]
    environment = {
        "os_name": "nt" if target.sys_platform == "win32" else "posix",
        "sys_platform": target.sys_platform,
        "platform_system": SYSTEMS[target.sys_platform],
        "platform_machine": target.machine,
        "platform_release": target.release,
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    for requirement in map(Requirement, declared(name)):
        if not requirement.marker or requirement.marker.evaluate(environment):
            requirement.marker = None
            yield str(requirement)


def fault(name, python):
    target = TARGETS[name]
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--only-binary", ":all:"]
    # From Python 3.15, orjson's wheels ask for a newer C library than the others'.
    glibc = "2_39" if Version(python) >= Version("3.15") else "2_28"
    command += ["--python-platform", target.wheels.format(glibc=glibc), "--python-version", python]
    result = subprocess.run(
        command,
        input="\n".join(required(name, python)),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{target.macos or 13}.0"},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        return result.stderr
    if f"\n{target.pdf_library}==" not in result.stdout:
        return f"{target.pdf_library} would not be installed."
    return None


if __name__ == "__main__":
    cases = [(name, python) for name in TARGETS for python in sys.argv[1:]]
    # Nearly all of the time is spent waiting for the index.
    with ThreadPoolExecutor(len(cases)) as pool:
        faults = list(pool.map(lambda case: fault(*case), cases))
    for (name, python), found in zip(cases, faults, strict=True):
        print(f"{name}, Python {python}: {found or 'wheels for everything'}")
    sys.exit(any(faults))

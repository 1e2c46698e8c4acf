"""A small container image made of this machine's own programs, since no test may pull one."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

IMAGE = "localhost/upper-test"
MARK = "/etc/upper-test-image"
"""A file that only the image has."""
_PROGRAMS = "sh bash env sleep grep stat chown cat ls touch mkdir rm sed id uname getconf git rg"
_LIBRARY = re.compile(r"(/\S+) \(0x")


def podman_settings(folder, tools):
    """Variables that give podman a store of its own, and settings under which it starts inside a CI container."""
    shared = [f"{path}:{path}:ro" for path in (tools, sys.base_prefix) if Path(path).is_dir() and path != "/usr"]
    (folder / "containers.conf").write_text(
        "[containers]\n"
        'default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n'
        # The scripted model listens on this machine's loopback.
        'netns = "host"\n'
        f"volumes = {json.dumps(shared)}\n"
        "[engine]\n"
        'runtime = "runc"\n'
        'cgroup_manager = "cgroupfs"\n'
        'events_logger = "none"\n'
        f'tmp_dir = "{folder}/tmp"\n'
    )
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/images"\nrunroot = "{folder}/run"\n'
    )
    return {
        "UPPER_CONTAINER": "podman",
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
    }


def import_image(folder, tools, env):
    """The pinned agents and Python's own folder are too large to copy, so the settings mount them."""
    programs = {f"bin/{name}": shutil.which(name) for name in _PROGRAMS.split()}
    programs["usr/bin/env"] = shutil.which("env")
    python = Path(sys.executable).resolve()
    modules = Path(sysconfig.get_path("stdlib")).glob("lib-dynload/*.so")
    needing = [*modules, *programs.values(), python, *Path(tools).glob("node_modules/.bin/*")]
    linked = subprocess.run(["ldd", *needing], capture_output=True, text=True, check=False).stdout
    libraries = {path.lstrip("/"): path for path in _LIBRARY.findall(linked)}

    with tarfile.open(folder / "image.tar", "w", dereference=True) as archive:
        for name, source in (programs | libraries).items():
            archive.add(source, name)
        archive.add(folder / "storage.conf", MARK.lstrip("/"))
        for name in ("tmp", "root"):
            archive.add(folder, name, recursive=False)
        if sys.base_prefix == "/usr":
            archive.add(python, python)
            archive.add(Path(json.__file__).parents[1])
        link = tarfile.TarInfo("bin/python3")
        link.type, link.linkname = tarfile.SYMTYPE, str(python)
        archive.addfile(link)
    variables = [f"PATH=/bin:{tools}/node_modules/.bin", "HOME=/root", "FROM_IMAGE=yes"]
    changes = [f"--change=ENV {variable}" for variable in variables]
    subprocess.run(
        ["podman", "import", *changes, folder / "image.tar", IMAGE], env=env, check=True, capture_output=True
    )

"""Large files stay out of memory, and what is costly to write is reused, but never after a change."""

import os
import pickle

import pytest

from tests.support.files import write_files
from upper.results.store import SnapshotStore
from upper.skill.snapshot import File, LargeFile, Snapshot
from upper.system.blobs import LARGE_BYTES
from upper.system.files import scratch_dir

DATA = b"\0\1\2\3" * (LARGE_BYTES // 4)


@pytest.fixture
def files(tmp_path):
    packages = {f"tools/node_modules/p{number % 9}/{number}.js": f"{number}" for number in range(200)}
    return Snapshot.read(write_files(tmp_path / "skill", {"model.bin": DATA, "SKILL.md": "Hello.", **packages}))


def test_a_large_file_is_the_same_value_as_one_in_memory(files, tmp_path):
    in_memory = files.changed({"model.bin": File(DATA)})
    (tmp_path / "skill/model.bin").write_bytes(b"changed later")
    store = SnapshotStore(tmp_path / "versions")

    assert isinstance(files["model.bin"], LargeFile) and files.text("model.bin") is None
    assert files == in_memory == pickle.loads(pickle.dumps(files)) == store.get(store.put(files))
    assert files.digest == in_memory.digest
    assert files["model.bin"] != File(DATA[::-1])


@pytest.mark.parametrize("name", ["model.bin", "tools/node_modules/p1/1.js"])
def test_an_untouched_copy_is_reused_and_a_touched_one_is_not(files, name):
    with scratch_dir() as first, scratch_dir() as meanwhile:
        files.write(first)
        files.write(meanwhile)
        assert not (first / name).samefile(meanwhile / name)
        written = (first / name).stat()
    with scratch_dir() as second:
        files.write(second)
        reused = (second / name).stat()
        assert (reused.st_ino, reused.st_mtime_ns) == (written.st_ino, written.st_mtime_ns)
        while (second / name).stat().st_ctime_ns == reused.st_ctime_ns:
            with (second / name).open("r+b") as file:
                file.write(b"X")
            os.utime(second / name, ns=(reused.st_atime_ns, reused.st_mtime_ns))
    with scratch_dir() as third:
        files.write(third)
        assert Snapshot.read(third) == files


def test_a_file_that_one_trial_adds_to_a_reused_folder_reaches_no_other(files):
    with scratch_dir() as first:
        files.write(first)
        (first / "tools/node_modules/p1/new.js").write_text("new")
    with scratch_dir() as second:
        files.write(second)
        assert Snapshot.read(second) == files

"""What a killed process leaves is removed by the next, and nothing else is."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from depth_estimation_ros.files import atomic, remove_dead_scratch, sweep_run_folder, write_bytes

WRITER = """
import sys
from pathlib import Path
from depth_estimation_ros.files import atomic
with atomic(Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    scratch.with_name(".tmpOfALibrary").write_text("half")
    print(flush=True)
    input()
"""


def test_scratch_is_kept_while_its_process_lives_and_removed_once_it_is_killed(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "model.onnx"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        remove_dead_scratch(tmp_path)
        assert len(list(tmp_path.glob(".*/.tmpOfALibrary"))) == 1
        writer.kill()
    write_bytes(tmp_path / "next.json", b"{}")
    assert [path.name for path in tmp_path.iterdir()] == ["next.json"]


def test_a_write_that_fails_keeps_the_old_file_and_the_scratch_of_another(tmp_path):
    (tmp_path / "a").write_text("old")
    with atomic(tmp_path / "b") as other:
        other.write_text("new")
        sweep_run_folder(tmp_path)
        with pytest.raises(ZeroDivisionError), atomic(tmp_path / "a") as scratch:
            scratch.write_text(f"{1 / 0}")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "new"}


def test_a_run_folder_loses_the_first_versions_scratch_and_none_of_the_users_files(tmp_path):
    def write(*names, content=b"content"):
        for name in names:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)

    write(
        ".lock",
        ".gitignore",
        ".tmpbackup",
        ".previous/model.onnx",
        "frames/rgb_00000.jpg",
        ".0123456789ab.txt",
    )
    write(Path(tempfile.mkdtemp(prefix=".", dir=tmp_path), "notes.txt"))
    (tmp_path / ".mono-depth-scratch-link").symlink_to(tmp_path / ".previous")
    kept = set(tmp_path.rglob("*"))
    write(".3fa09c1b77de.safetensors", "frames/.00ff00ff00ff.png")
    write(".tmpAb3xYz", content=bytes(8) + b'{"__metadata__":{"step":"4"}}')
    write(".tmp000000", content=bytes(4096))
    for name in ("model.onnx", ".3fa09c1b77de.onnx"):
        write(Path(tempfile.mkdtemp(prefix=".", dir=tmp_path), name))
    sweep_run_folder(tmp_path)
    assert set(tmp_path.rglob("*")) == kept

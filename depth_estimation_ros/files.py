"""Reading the text files that users write, and writing files whole or not at all."""

import fcntl
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import yaml

from .errors import InputError

MAX_YAML_BYTES = 1 << 20
_SCRATCH_PREFIX = ".mono-depth-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A hidden folder in `parent`, or else in TMPDIR, that is removed when the block ends.

    Its process holds a lock on it. The system releases that lock however the process dies, and so the next
    process that makes scratch in the same place knows that the folder is dead, and removes it.
    """
    parent = (parent or Path(tempfile.gettempdir())).absolute()
    parent.mkdir(parents=True, exist_ok=True)
    _remove_dead_scratch_once(parent)
    with ExitStack() as cleanup:
        while True:  # another process may take a new folder for dead in the moment before it is locked
            folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            with suppress(FileNotFoundError):
                lock = cleanup.enter_context(_lock_file(folder))
                with suppress(OSError):  # on a file system without locks, nobody can take it for dead
                    fcntl.flock(lock, fcntl.LOCK_EX)
                if os.path.samestat(os.fstat(lock.fileno()), os.stat(lock.name)):
                    break
        yield folder


def _lock_file(folder: Path) -> IO[bytes]:
    return open(
        folder / ".lock", "ab", opener=lambda path, flags: os.open(path, flags | os.O_NOFOLLOW, 0o600)
    )


def remove_dead_scratch(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose processes have ended."""
    for folder in parent.glob(f"{_SCRATCH_PREFIX}*"):
        if not folder.is_symlink():
            with suppress(OSError), _lock_file(folder) as lock:  # it is in use, or it is another user's
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)


# Listing a folder before each of the thousands of files that are written to it would take quadratic time.
_remove_dead_scratch_once = lru_cache(maxsize=1024)(remove_dead_scratch)


def sweep_run_folder(run: Path) -> None:
    """Remove what killed runs of `train` or `adapt` left. Call this only while holding the run's lock.

    Version 0.1 did not lock its scratch, so that is recognised by its name and its content.
    """
    for folder in (run, run / "frames"):
        remove_dead_scratch(folder)
        for path in folder.glob(".*"):
            with suppress(OSError):
                if _is_unlocked_scratch(path):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()


def _is_unlocked_scratch(path: Path) -> bool:
    mode = path.lstat().st_mode
    if stat.S_ISDIR(mode):  # `adapt` exported its candidate into a private folder with a random name
        return (
            re.fullmatch(r"\.[a-z0-9_]{8}", path.name) is not None
            and mode & 0o777 == 0o700
            and all(file.name == "model.onnx" or _is_unlocked_scratch(file) for file in path.iterdir())
        )
    if stat.S_ISREG(mode) and re.fullmatch(r"\.tmp[A-Za-z0-9]{6}", path.name):
        with path.open("rb") as file:  # safetensors makes this file, full of zeros, and then fills it
            start = file.read(32)
        return not any(start) or start[8:].startswith(b'{"__metadata__"')
    named = re.fullmatch(r"\.[0-9a-f]{12}\.(safetensors|onnx|json|csv|png|jpg)", path.name)
    return stat.S_ISREG(mode) and named is not None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds."""
    # A whole folder, because some libraries write a temporary file of their own beside the path they get.
    with scratch_folder(path.parent) as folder:
        scratch = folder / f".partial{path.suffix}"
        yield scratch
        os.replace(scratch, path)


def write_bytes(path: Path, *parts: bytes | memoryview) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.writelines(parts)


def read_text(path: Path, max_bytes: int) -> str:
    return "".join(read_lines(path, max_bytes))


def read_lines(path: Path, max_bytes: int) -> Iterator[str]:
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Check the path.")
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes >> 20} MiB. Is it the right file?")
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and permissions.") from None


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML would silently keep the last value of a key that is given twice.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_yaml_mapping(text: str, origin: Path | str) -> dict[str, Any]:
    try:
        content = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:  # or a bad tag
        # PyYAML only points at the character, and a tab or a no-break space looks like any other space.
        hint = " It has tabs or no-break spaces: use plain spaces." * ("\t" in text or "\xa0" in text)
        raise InputError(f"{origin} is not valid YAML.{hint} Correct this: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{origin} holds no 'name: value' lines. Is it the right file?")
    return content

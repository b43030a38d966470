"""Reading the text files that users write, and writing files whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from .errors import InputError

MAX_YAML_BYTES = 1 << 20


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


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
        # PyYAML would keep the last of two values without a word.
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
        # PyYAML's own message only points at a character that looks like any other space.
        hint = " It has tabs or no-break spaces: use plain spaces." * ("\t" in text or "\xa0" in text)
        raise InputError(f"{origin} is not valid YAML.{hint} Correct this: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{origin} holds no 'name: value' lines. Is it the right file?")
    return content

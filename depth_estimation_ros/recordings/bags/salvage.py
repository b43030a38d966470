"""What can still be read from a bag's file after the recorder was killed, or a copy was cut short."""

import contextlib
import io
import os
import sqlite3
import struct
from pathlib import Path
from typing import Any, BinaryIO

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_FOOTER_CODE, _DATA_END_CODE = 0x02, 0x0F
_FOOTER_WITHOUT_INDEX = _RECORD.pack(_FOOTER_CODE, 20) + bytes(20) + _MAGIC


class WholeRecords:
    """Stands in for the path of a damaged MCAP file, which then seems to end after its last whole record."""

    suffix = ".mcap"

    def __init__(self, path: Path) -> None:
        self._path, self._end = path, len(_MAGIC)
        size = path.stat().st_size
        with path.open("rb") as file:
            while len(head := os.pread(file.fileno(), _RECORD.size, self._end)) == _RECORD.size:
                code, length = _RECORD.unpack(head)
                # A code of 0 is no record: a power cut leaves zeros at the end of the file.
                if code in (0, _FOOTER_CODE, _DATA_END_CODE) or self._end + _RECORD.size + length > size:
                    break
                self._end += _RECORD.size + length

    def exists(self) -> bool:
        return True

    def is_dir(self) -> bool:
        return False

    def open(self, mode: str) -> BinaryIO:
        return io.BufferedReader(_WithFooter(self._path, self._end))


class _WithFooter(io.RawIOBase):
    def __init__(self, path: Path, end: int) -> None:
        self._file, self._end = io.FileIO(path), end

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return self._file.seek(self._end + len(_FOOTER_WITHOUT_INDEX) + offset)
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        view, position = memoryview(buffer), self._file.tell()
        if position < self._end:
            return self._file.readinto(view[: self._end - position]) or 0
        tail = _FOOTER_WITHOUT_INDEX[position - self._end :][: len(view)]
        view[: len(tail)] = tail
        self.seek(position + len(tail))
        return len(tail)

    def close(self) -> None:
        self._file.close()
        super().close()


def copy_readable_rows(path: Path, folder: Path) -> Path:
    copy = folder / f"salvaged_{path.name}"
    with (
        contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as source,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        # This lets SQLite open a file that is shorter than its header says. It is still read-only.
        source.execute("PRAGMA writable_schema = ON")
        for table in ("schema", "topics", "message_definitions", "messages"):
            columns = source.execute("SELECT name, type FROM pragma_table_info(?)", [table]).fetchall()
            if names := [f'"{name}"' for name, _ in columns if name.isidentifier()]:
                target.execute(f"CREATE TABLE {table} ({', '.join(names)})")
                insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})"
                with contextlib.suppress(sqlite3.DatabaseError):
                    for row in source.execute(f"SELECT {', '.join(names)} FROM {table}"):
                        target.execute(insert, row)
        target.execute("CREATE INDEX by_time ON messages (timestamp)")
        target.commit()
    return copy

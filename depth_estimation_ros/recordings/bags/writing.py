"""Writes a new bag."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer

from ...errors import InputError
from ...files import scratch_folder
from .storage import MESSAGES, Record, typestore

__all__ = ["MESSAGES", "BagWriter", "new_bag"]

# Humble cannot read the metadata of version 9. Later releases read version 8 too.
_METADATA_VERSION: Final = 8
_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    100,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class _SqliteAtAnyPath(Sqlite3Writer):
    """rosbags gives SQLite the path as a URI without escaping it, so a # or a ? would cut it short."""

    def __init__(self, path: Path, compression: Any) -> None:
        super().__init__(Path(quote(str(path))), compression)
        self.path = path / f"{path.name}.db3"


class BagWriter:
    def __init__(self, writer: Any) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}

    def write(self, record: Record) -> None:
        topic, kind = record.topic, record.message.__msgtype__
        if topic not in self._connections:
            profiles = [_LATCHED] if topic.endswith("tf_static") else []
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=profiles
            )
        self._writer.write(
            self._connections[topic], record.time, typestore().serialize_cdr(record.message, kind)
        )


@contextlib.contextmanager
def new_bag(out: Path, storage: str = "sqlite3") -> Iterator[BagWriter]:
    """The bag appears whole or not at all. Every release plays sqlite3. For mcap, Humble needs a plug-in."""
    out = out.resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty, and a bag needs a folder of its own. Choose another --out.")
    with scratch_folder(out.parent) as scratch:
        plugin = StoragePlugin[storage.upper()]
        writer = Writer(scratch / out.name, version=_METADATA_VERSION, storage_plugin=plugin)
        writer.STORAGE_PLUGINS = {**Writer.STORAGE_PLUGINS, StoragePlugin.SQLITE3: _SqliteAtAnyPath}
        try:
            with writer:
                yield BagWriter(writer)
        except sqlite3.OperationalError as error:
            raise InputError(
                f"Cannot write {out}: {error}. Check its permissions and the free space."
            ) from None
        (scratch / out.name).replace(out)

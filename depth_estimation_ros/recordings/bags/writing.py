"""Writes a new bag."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from ...errors import InputError
from ...messages.builders import Messages
from .storage import Record, typestore

MESSAGES = Messages(lambda name: typestore().types[name], lambda values: values)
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
def new_bag(out: Path) -> Iterator[BagWriter]:
    """It appears whole or not at all."""
    out = out.resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty, and a bag needs a folder of its own. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
        with Writer(Path(scratch, out.name), version=8, storage_plugin=StoragePlugin.MCAP) as writer:
            yield BagWriter(writer)
        Path(scratch, out.name).replace(out)

"""The real node in a process and a namespace of its own."""

import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

NODE_COMMAND = (
    sys.executable,
    "-c",
    "from depth_estimation_ros.ros.main import main; raise SystemExit(main())",
)


class NodeProcess:
    def __init__(self) -> None:
        self.namespace = f"/camera_{uuid.uuid4().hex[:8]}"
        self.process: subprocess.Popen[bytes] | None = None
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")

    def close(self) -> None:
        self.stop_node()
        self._folder.cleanup()

    def start_node(
        self,
        parameters: Mapping[str, Any] | None = None,
        arguments: Sequence[str] = (),
        command: Sequence[str] = NODE_COMMAND,
    ) -> None:
        file = Path(self._folder.name, "parameters.yaml")
        given = {name: value for name, value in (parameters or {}).items() if value is not None}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"autostart": True, **given}}}))
        self.start(
            [*command, "--ros-args", "-r", f"__ns:={self.namespace}", "--params-file", str(file), *arguments]
        )

    def start(self, command: Sequence[str]) -> None:
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def stop_node(self) -> int | None:
        """Press Ctrl-C, and return the exit status."""
        if self.process is None:
            return None
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(15)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace") if self.process else ""

"""With this folder on PYTHONPATH, every Python process takes the machine for an ARM board.

As on such a robot, OpenVINO is not installed, unless FAKE_ARM_HAS_OPENVINO is set.
"""

import os
import platform
import sys

platform.machine = lambda: "aarch64"
if not os.environ.get("FAKE_ARM_HAS_OPENVINO"):
    sys.modules["openvino"] = None

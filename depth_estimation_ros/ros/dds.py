"""DDS settings, which must be in the environment before ROS starts."""

import contextlib
import os
import random
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds_shm.xml")
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_USER_SETTINGS = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER")
_NEEDED_BYTES = 32 << 20
_SHARED_MEMORY = "/dev/shm"
# An image overflows a stock publisher's segment, and a stock reader waits 5 ms before it asks again.
_PROMPT_READER = """<data_reader profile_name="prompt" is_default_profile="true">
  <times><{0}><sec>0</sec><nanosec>100000</nanosec></{0}></times>
</data_reader>"""


def profile_environment(profile: Path = PROFILE) -> dict[str, str]:
    # Fast DDS 3 renamed the variable, and ROS warns about the old name from Kilted on.
    return {PROFILE_VARIABLES[0 if _has_fast_dds_2() else 1]: str(profile)}


@contextlib.contextmanager
def node_profile() -> Iterator[None]:
    """Make the node inside this. It leaves Fast DDS alone if the user has set it up."""
    is_set_up = (
        any(name in os.environ for name in _USER_SETTINGS) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()
    )
    if (
        is_set_up
        or not os.access(_SHARED_MEMORY, os.W_OK)
        or shutil.disk_usage(_SHARED_MEMORY).free < _NEEDED_BYTES
    ):
        yield
        return
    # Written at each start, because the two versions name the element differently and refuse the other's.
    reader = _PROMPT_READER.format(
        "heartbeatResponseDelay" if _has_fast_dds_2() else "heartbeat_response_delay"
    )
    with tempfile.NamedTemporaryFile("w", dir=_SHARED_MEMORY, suffix=".xml") as file:
        file.write(PROFILE.read_text().replace("</profiles>", f"{reader}</profiles>"))
        file.flush()
        os.environ.update(profile_environment(Path(file.name)))
        yield


def _has_fast_dds_2() -> bool:
    return os.environ.get("ROS_DISTRO", "jazzy") <= "jazzy"


def stay_on_this_machine() -> None:
    """For demos, benchmarks and tests: a private domain on localhost, so that no robot hears them."""
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.pop("ROS_DISCOVERY_SERVER", None)
    os.environ["ROS_DOMAIN_ID"] = str(random.SystemRandom().randrange(50, 100))
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"

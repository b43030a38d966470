"""DDS settings, which must be in the environment before ROS starts."""

import contextlib
import os
import random
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.sax.saxutils import quoteattr

PROFILE = Path(__file__).with_name("fastdds_shm.xml")
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# The inputs that may share a process with the camera, and whose messages fit in a UDP datagram or a few.
SMALL_INPUTS = ("/tf", "/tf_static", "camera_info", "camera_pose", "anchor/scan")
_USER_VARIABLES = (
    *PROFILE_VARIABLES,
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
)
# Fast DDS 2 and 3 each look for one of these in the working directory.
_USER_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_NEEDED_BYTES = 32 << 20
_SHARED_MEMORY = "/dev/shm"
# An image overflows a stock publisher's segment, and a stock reader waits 5 ms before it asks again.
_PROMPT_READER = """<data_reader profile_name="prompt" is_default_profile="true">
  <times><{0}><sec>0</sec><nanosec>100000</nanosec></{0}></times>
</data_reader>"""
# The same overflow overwrites any small message that the camera's process sent just before the image. It is
# sent again only after the publisher's next heartbeat, up to 3 s later, and all that follow wait behind it.
# Over UDP it never enters that segment. ROS gives a reader the profile that bears its topic's name.
_UDP_READER = """<data_reader profile_name={0}>
  <unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>
</data_reader>"""


def profile_environment(profile: Path = PROFILE) -> dict[str, str]:
    # Fast DDS 3 renamed the variable, and ROS warns about the old name from Kilted on.
    return {PROFILE_VARIABLES[0 if _has_fast_dds_2() else 1]: str(profile)}


@contextlib.contextmanager
def node_profile(small_topics: Iterable[str] = ()) -> Iterator[None]:
    """Make the node inside this. It leaves Fast DDS alone if the user has set it up.

    `small_topics` are the full names of the topics to receive over UDP.
    """
    is_set_up = any(map(os.environ.get, _USER_VARIABLES)) or any(map(os.path.exists, _USER_FILES))
    if is_set_up or not os.access(_SHARED_MEMORY, os.W_OK):
        yield
        return
    # Written at each start, because the two versions name the element differently and refuse the other's.
    readers = _PROMPT_READER.format(
        "heartbeatResponseDelay" if _has_fast_dds_2() else "heartbeat_response_delay"
    )
    readers += "".join(_UDP_READER.format(quoteattr(topic)) for topic in sorted(set(small_topics)))
    has_room = shutil.disk_usage(_SHARED_MEMORY).free >= _NEEDED_BYTES
    profile = PROFILE.read_text() if has_room else "<profiles></profiles>"
    with tempfile.NamedTemporaryFile("w", dir=_SHARED_MEMORY if has_room else None, suffix=".xml") as file:
        file.write(profile.replace("</profiles>", f"{readers}</profiles>"))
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

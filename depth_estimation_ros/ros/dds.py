"""DDS settings, which must be in the environment before ROS starts."""

import os
import random
import shutil
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds_shm.xml")
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_USER_SETTINGS = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER")
_NEEDED_BYTES = 32 << 20


def profile_environment() -> dict[str, str]:
    # Fast DDS 3 renamed the variable, and ROS warns about the old name from Kilted on.
    older = os.environ.get("ROS_DISTRO", "jazzy") <= "jazzy"
    return {PROFILE_VARIABLES[0 if older else 1]: str(PROFILE)}


def use_shared_memory_profile() -> None:
    """Publish through a segment that holds whole images, unless the user has set up Fast DDS."""
    if any(name in os.environ for name in _USER_SETTINGS) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        return
    if os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free >= _NEEDED_BYTES:
        os.environ.update(profile_environment())


def stay_on_this_machine() -> None:
    """For demos, benchmarks and tests: a private domain on localhost, so that no robot hears them."""
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.pop("ROS_DISCOVERY_SERVER", None)
    os.environ["ROS_DOMAIN_ID"] = str(random.SystemRandom().randrange(50, 100))
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"

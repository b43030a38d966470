import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from depth_estimation_ros.ros.dds import PROFILE_VARIABLES, node_profile


@pytest.fixture(autouse=True)
def _stock_dds(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"])
def test_a_profile_in_the_working_directory_is_left_in_charge(name):
    Path(name).touch()
    with node_profile():
        assert not os.environ.keys() & set(PROFILE_VARIABLES)


@pytest.mark.parametrize(
    ("distro", "variable"), list(zip(("humble", "lyrical"), PROFILE_VARIABLES, strict=True))
)
def test_small_topics_are_received_over_udp(distro, variable):
    os.environ["ROS_DISTRO"] = distro
    with node_profile(["/robot/tf"]):
        profile = ElementTree.parse(os.environ[variable])
    assert profile.find("{*}data_reader[@profile_name='/robot/tf']//{*}udpv4") is not None

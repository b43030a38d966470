import yaml
from support import ROOT

CONFIG = yaml.safe_load((ROOT / "config/mono_depth.rviz").read_text())


def test_points_stay_small_and_have_no_alpha_that_would_crash_rviz():
    clouds = [display for display in CONFIG["Visualization Manager"]["Displays"] if "Style" in display]
    assert {display["Style"] for display in clouds} == {"Points"}
    assert not any("Alpha" in display for display in clouds)


def test_the_layout_shows_both_pictures():
    window, displays = CONFIG["Window Geometry"], CONFIG["Visualization Manager"]["Displays"]
    assert window["Hide Left Dock"] is window["Hide Right Dock"] is False
    for name in (display["Name"] for display in displays if display["Class"].endswith("/Image")):
        assert name.encode("utf-16-be").hex() in window["QMainWindow State"]

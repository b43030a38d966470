"""Holds the files around the code to it: layers, parameters, docs, and other stacks' settings."""

import re
import subprocess
import sys
from dataclasses import fields

import pytest
import yaml
from support import ROOT

from depth_estimation_ros.messages.topics import OUTPUTS
from depth_estimation_ros.settings.node import DECLARATIONS


def config(name):
    return yaml.safe_load((ROOT / "config" / name).read_text())


@pytest.mark.parametrize("folder", ["depth_estimation_ros", "training"])
def test_few_modules_lie_outside_the_rooms(folder):
    assert len(list((ROOT / folder).glob("*.py"))) <= 8


def test_help_loads_nothing_heavy():
    script = "import sys, depth_estimation_ros.cli.main; print({'numpy', 'cv2', 'onnx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_parameters_file_and_the_docs_give_every_setting():
    text, docs = (ROOT / "config/mono_depth.yaml").read_text(), (ROOT / "docs/node.md").read_text()
    defaults = {name: entry.default for name, entry in DECLARATIONS.items() if entry.default is not None}
    assert config("mono_depth.yaml")["/**"]["ros__parameters"] == defaults
    for name, entry in DECLARATIONS.items():
        assert f"{name}:" in text
        assert entry.description in text
        shown = "unset" if entry.default in (None, "") else f"`{str(entry.default).lower()}`"
        assert f"| `{name}` | {shown} |" in docs


def test_the_docs_give_every_recipe_key():
    from depth_estimation_training.recipes import Recipe

    docs = (ROOT / "docs/training.md").read_text()
    assert [entry.name for entry in fields(Recipe) if f"`{entry.name}`" not in docs] == []


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_shipped_settings_name_only_our_topics():
    for path in (ROOT / "config").iterdir():
        for topic in re.findall(r"(?:\btopic|point_cloud_topic|Value): /?(depth/\w+)", path.read_text()):
            assert topic in {*OUTPUTS, "depth/stop"}, path
    displays = config("mono_depth.rviz")["Visualization Manager"]["Displays"]
    for display in (display for display in displays if "Topic" in display):
        assert display["Class"].endswith(OUTPUTS[display["Topic"]["Value"]].kind.split("/")[-1])

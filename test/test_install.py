"""The package, installed outside the checkout in each way that users install it."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import ROOT

pytest.importorskip("rclpy")
from depth_estimation_ros.ros.messages import MESSAGES

pytestmark = pytest.mark.slow
PACKAGE = "depth_estimation_ros"
PIP = (sys.executable, "-m", "pip", "--quiet")


@pytest.fixture
def source(tmp_path, monkeypatch):
    copy = tmp_path / "src" / PACKAGE
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log", "runs")
    shutil.copytree(ROOT, copy, symlinks=True, ignore=ignored)
    monkeypatch.chdir(tmp_path)
    return copy


def colcon_build(*options):
    """The start of a command that runs in the sourced workspace."""
    pytest.importorskip("colcon_ros")
    subprocess.run([sys.executable, "-m", "colcon", "build", *options], check=True)
    return ("bash", "-c", 'source install/local_setup.bash && exec "$@"', "-")


def check_installation(client, photo, prefix, inside, tmp_path):
    script = f"import {PACKAGE} as a, depth_estimation_training.recipes as b\n"
    script += "b.Recipe.load('default'); print(a.__file__, b.__file__)"
    paths = subprocess.check_output([*inside, sys.executable, "-c", script], text=True).split()
    assert all(path.startswith(str(tmp_path)) for path in paths)
    for name in (
        "launch/mono_depth.launch.py",
        "config/fastdds_shm.xml",
        "config/mono_depth.rviz",
        "package.xml",
    ):
        assert (prefix / "share" / PACKAGE / name).stat().st_size
    on_path = subprocess.check_output([*inside, "bash", "-c", "command -v mono-depth"], text=True)
    assert on_path.startswith(str(prefix))
    client.run("depth/points", command=(*inside, str(prefix / "lib" / PACKAGE / "mono_depth_node")))
    assert client.answer(photo.image, photo.camera)["depth/points"].width == 320


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_pip(client, photo, source, tmp_path, origin):
    if origin == "git":
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
        for command in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "All")):
            subprocess.run(["git", "-C", source, *command], check=True)
        target = f"git+{source.as_uri()}"
    else:
        subprocess.run([*PIP, "wheel", "--no-deps", source], check=True)
        (target,) = tmp_path.glob("*.whl")
        names = zipfile.ZipFile(target).namelist()
        assert sum(name.endswith(".onnx") for name in names) == 1
        assert not any(name.startswith(("training/", "test/")) for name in names)
    prefix = tmp_path / "prefix"
    subprocess.run(
        [*PIP, "install", "--no-deps", "--ignore-installed", "--prefix", prefix, target], check=True
    )
    shutil.rmtree(source)
    site = next(prefix.rglob(f"{PACKAGE}/__init__.py")).parents[1]
    search = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    check_installation(
        client,
        photo,
        prefix,
        ("env", f"PYTHONPATH={search}", f"PATH={prefix}/bin:{os.environ['PATH']}"),
        tmp_path,
    )


@pytest.mark.parametrize("options", [(), ("--symlink-install",)])
def test_colcon(client, photo, source, tmp_path, options):
    check_installation(client, photo, tmp_path / "install" / PACKAGE, colcon_build(*options), tmp_path)


def test_the_launch_file(client, photo, source):
    pytest.importorskip("launch_ros")
    arguments = (
        f"namespace:={client.namespace}",
        f"image:={client.namespace}/front/image_raw",
        "use_sim_time:=false",
    )
    launch = (*colcon_build(), "ros2", "launch", PACKAGE, "mono_depth.launch.py")
    refused = subprocess.run([*launch, "params_file:=none.yaml"], capture_output=True, text=True, timeout=60)
    assert "none.yaml does not exist" in refused.stdout + refused.stderr
    client.start([*launch, *arguments, "--noninteractive"])
    client.listen("depth/points")
    assert client.answer_to(
        lambda header: {
            "front/camera_info": MESSAGES.camera_info(photo.camera, header),
            "front/image_raw": MESSAGES.image(photo.image, "rgb8", header),
        }
    )
    assert client.stop_node() == 0
    assert "process has finished cleanly" in client.log

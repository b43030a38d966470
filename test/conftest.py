import ctypes
import os
import platform
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from depth_estimation_ros import DepthEstimator
from depth_estimation_ros.recordings.datasets import Frame
from depth_estimation_ros.recordings.sample import motorcycle
from depth_estimation_ros.ros.dds import stay_on_this_machine

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
stay_on_this_machine()
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=5000)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the RGB-D sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def photo():
    """A real VGA photograph, with its camera, mount and true depth."""
    full = motorcycle()
    window = (slice(20, 500), slice(50, 690))
    return Frame(
        full.image[window].copy(),
        full.depth[window].copy(),
        full.camera.cropped(50, 20, 640, 480),
        full.mount,
    )


@pytest.fixture(scope="session")
def estimator():
    return DepthEstimator(filter_edges=False)


@pytest.fixture(scope="session")
def reference(estimator, photo):
    return estimator.estimate(photo.image, photo.camera).depth


@pytest.fixture
def photo_file(photo, tmp_path):
    path = tmp_path / "photo.png"
    cv2.imwrite(str(path), photo.image[..., ::-1])
    return path


@pytest.fixture(scope="session")
def ros():
    pytest.importorskip("rclpy")
    from depth_estimation_ros.tools.harness.client import private_ros

    with private_ros():
        yield


@pytest.fixture
def client(ros):
    from node_driver import Driver

    with Driver() as driver:
        yield driver


@pytest.fixture(autouse=True)
def default_arithmetic():
    """ONNX Runtime leaves its thread flushing tiny floats to zero, and Hypothesis then refuses to run."""
    if platform.libc_ver()[0] == "glibc":
        default_environment = ctypes.c_void_p(-1)  # FE_DFL_ENV
        ctypes.CDLL("libm.so.6").fesetenv(default_environment)


@pytest.fixture(autouse=True, scope="session")
def shared_cache(tmp_path_factory):
    """No test may use the user's cache. They share this one, so that the embedded model is compiled once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("shared_cache")))
        yield


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """An empty cache, for this test alone."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder / "depth_estimation_ros"


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    from small_models import write_small_model

    return write_small_model(tmp_path_factory.mktemp("small") / "small.onnx")


@pytest.fixture(scope="session")
def one_frame_set(photo, tmp_path_factory):
    """The photograph, small, and a frame whose image is missing."""
    folder = tmp_path_factory.mktemp("frames")
    cv2.imwrite(str(folder / "rgb.png"), photo.image[::4, ::4, ::-1])
    cv2.imwrite(str(folder / "depth.png"), (1000 * photo.depth[::4, ::4]).astype(np.uint16))
    camera = photo.camera.resized(160, 120)
    lens = f"{camera.fx},{camera.fy},{camera.cx},{camera.cy}"
    (folder / "frames.csv").write_text(
        f"image,depth,fx,fy,cx,cy\nrgb.png,depth.png,{lens}\ngone.png,depth.png,{lens}\n"
    )
    return folder

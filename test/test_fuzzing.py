"""Whatever a driver or a file holds, our decoders give something usable, or an `InputError`.

For a long run: pytest test/test_fuzzing.py --hypothesis-profile long
"""

import contextlib
import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import CALIBRATION, ENCODINGS

from depth_estimation_ros import Camera, InputError, Mount
from depth_estimation_ros.geometry.calibration import Calibration
from depth_estimation_ros.images.encodings import decode_message
from depth_estimation_ros.images.rectifier import Rectifier
from depth_estimation_ros.inference.network_inputs import Framing
from depth_estimation_ros.messages.ranges import decode_depth, message_points

NOISE = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
UINT32 = st.integers(0, 170) | st.sampled_from([640, 480, 2**16, 2**31, 2**32 - 1])
ODD = st.sampled_from([0.0, 1.0, -1.0, 1e-300, 1e30, 1e300, math.inf, math.nan]) | st.floats(
    -2000, 2000, width=32
)
EDITS = st.lists(st.tuples(st.integers(0, 400), st.integers(0, 6), st.binary(max_size=4)), max_size=3)


def edited(content, edits):
    for start, length, insert in edits:
        content = content[:start] + insert + content[start + length :]
    return content


def around(values):
    """`values`, with up to two of them replaced."""
    changes = st.dictionaries(st.integers(0, len(values) - 1), ODD, max_size=2)
    return changes.map(lambda new: [new.get(index, value) for index, value in enumerate(values)])


def check_usable(camera):
    rectifier = Rectifier(camera, 0)
    color = rectifier(cv2.resize(NOISE, camera.size))
    framing = Framing.choose(rectifier.camera, 76800, 16, 2)
    assert framing.image_input(color).shape[:2] == framing.input_size[::-1]
    assert np.isfinite(framing.content.along(Mount(1).down)).all()


@given(
    st.sampled_from([*ENCODINGS, "32FC1", ""]),
    st.integers(0, 40),
    UINT32,
    UINT32,
    st.integers(-9, 9),
    st.booleans(),
)
def test_raw_images(encoding, width, height, step, spare, big_endian):
    data = bytes(min(max(0, step * height + spare), 1 << 16))
    message = SimpleNamespace(
        width=width, height=height, encoding=encoding, step=step, is_bigendian=big_endian, data=data
    )
    with contextlib.suppress(InputError):
        pixels = decode_message(message)
        assert (pixels.shape, pixels.dtype) == ((height, width, 3), np.uint8)
    with contextlib.suppress(InputError):
        assert decode_depth(message).shape == (height, width)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tiff", ".webp", ".ppm"])
@given(edits=EDITS, from_end=st.booleans())
def test_compressed_images(suffix, edits, from_end):
    order = -1 if from_end else 1  # TIFF has its header last
    data = edited(cv2.imencode(suffix, NOISE)[1].tobytes()[::order], edits)[::order]
    with contextlib.suppress(InputError):
        pixels = decode_message(SimpleNamespace(data=data))
        assert (pixels.shape[2], pixels.dtype) == (3, np.uint8)


@given(st.lists(UINT32, min_size=7, max_size=7), st.integers(0, 9), st.integers(0, 200), st.booleans())
def test_anchor_clouds(numbers, datatype, length, big_endian):
    width, height, point_step, row_step, *offsets = numbers
    fields = [
        SimpleNamespace(name=name, offset=offset % 20, datatype=datatype, count=1)
        for name, offset in zip("xyz", offsets, strict=True)
    ]
    sizes = {"width": width, "height": height % 4, "point_step": point_step, "row_step": row_step}
    with contextlib.suppress(InputError):
        points = message_points(
            SimpleNamespace(**sizes, fields=fields, is_bigendian=big_endian, data=bytes(length))
        )
        assert points.shape[1:] == (3,)


@given(
    st.just((64, 48)) | st.tuples(UINT32, UINT32),
    around([50, 0, 32, 0, 50, 24, 0, 0, 1]),
    around([45, 0, 32, 0, 0, 45, 24, 0, 0, 0, 1, 0]),
    st.sampled_from([1, 4, 5, 8, 12, 14]).flatmap(lambda count: around([0.01] * count)),
    st.sampled_from(["plumb_bob", "rational_polynomial", "equidistant", "", "omni"]),
    st.just([0] * 6) | st.lists(st.integers(0, 3) | UINT32, min_size=6, max_size=6),
    st.booleans(),
)
def test_camera_info(size, k, p, d, model, window, rectified):
    roi = SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), window, strict=False)))
    sizes = {"width": size[0], "height": size[1], "binning_x": window[4], "binning_y": window[5]}
    info = SimpleNamespace(k=k, p=p, d=d, distortion_model=model, roi=roi, **sizes)
    with contextlib.suppress(InputError):
        check_usable(Camera.from_calibration(Calibration.from_message(info), rectified, (64, 48)))


@given(
    st.lists(
        st.tuples(
            st.integers(0, len(CALIBRATION)),
            st.integers(0, 12),
            (
                st.text("0123456789.,-:[]{}&*!?|<'\t \nek\0é", max_size=5)
                | st.sampled_from(
                    [
                        ".nan",
                        ".inf",
                        "null",
                        "true",
                        "2020-13-01",
                        "!!binary ",
                        "!!float ",
                        "!!int ",
                        "!!bool ",
                        "<<: ",
                        "&a [*a]",
                        "9" * 400,
                    ]
                )
            ).map(str.encode),
        ),
        min_size=1,
        max_size=2,
    )
)
@example(edits=[(0, 0, b"!!bool ")])
def test_calibration_files(tmp_path, edits):
    path = tmp_path / "damaged.yaml"
    path.write_bytes(edited(CALIBRATION.encode(), edits))
    try:
        outcome = Camera.from_yaml(path)
    except InputError as error:
        outcome = error
    assert "damaged.yaml" in str(outcome) or 0 < outcome.fx < math.inf

"""A valid depth image or cloud decodes to its values. A damaged one gives an array or an `InputError`."""

import contextlib
from types import SimpleNamespace

import numpy as np
from fuzzing import UINT32, damaged
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import InputError
from depth_estimation_ros.messages.ranges import decode_depth, message_points

RNG = np.random.default_rng(0)
MILLIMETRES, POINTS = RNG.integers(0, 2**16, (40, 40)), RNG.uniform(-9, 9, (3, 20, 3)).astype(np.float32)
POINT_FIELD_TYPES = {7: "f4", 8: "f8"}


def padded_rows(values, padding):
    return np.pad(values.reshape(len(values), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=77)


@st.composite
def depth_images(draw):
    """A valid message, and the metres that it holds."""
    height, width = draw(st.integers(16, 40)), draw(st.integers(16, 40))
    encoding, order = draw(st.sampled_from(["16UC1", "mono16", "32FC1"])), draw(st.sampled_from("<>"))
    millimetres = MILLIMETRES[:height, :width]
    metres = millimetres / 1000
    values = metres.astype(f"{order}f4") if encoding == "32FC1" else millimetres.astype(f"{order}u2")
    rows = padded_rows(values, draw(st.integers(0, 9)))
    sizes = {"width": width, "height": height, "step": rows.shape[1]}
    return SimpleNamespace(**sizes, encoding=encoding, is_bigendian=order == ">", data=rows.tobytes()), metres


@st.composite
def clouds(draw):
    """A valid message, with its fields in any order and with gaps between them, and its points."""
    height, width = draw(st.integers(1, 3)), draw(st.integers(1, 20))
    datatype, order = draw(st.sampled_from([7, 8])), draw(st.sampled_from("<>"))
    offsets, point_step = draw(st.permutations([1, 9, 20])), draw(st.integers(28, 40))
    formats = [order + POINT_FIELD_TYPES[datatype]] * 3
    layout = {"names": list("xyz"), "formats": formats, "offsets": offsets, "itemsize": point_step}
    points, records = POINTS[:height, :width], np.zeros((height, width), layout)
    fields = []
    for axis, name in enumerate("xyz"):
        records[name] = points[..., axis]
        fields.append(SimpleNamespace(name=name, offset=offsets[axis], datatype=datatype, count=1))
    rows = padded_rows(records, draw(st.integers(0, 9)))
    sizes = {"width": width, "height": height, "point_step": point_step, "row_step": rows.shape[1]}
    message = SimpleNamespace(**sizes, fields=fields, is_bigendian=order == ">", data=rows.tobytes())
    return message, points.reshape(-1, 3)


@given(depth_images(), st.data())
def test_depth_images(case, data):
    message, metres = case
    np.testing.assert_allclose(decode_depth(message), metres, rtol=1e-6)
    message = data.draw(damaged(message, "width", "height", "step"))
    message.encoding = data.draw(st.sampled_from([message.encoding, "32FC1", "16UC1", "rgb8", ""]))
    with contextlib.suppress(InputError):
        depth = decode_depth(message)
        assert depth.shape == (message.height, message.width)
        assert (np.isfinite(depth) & (depth >= 0)).all()


@given(clouds(), st.data())
def test_clouds(case, data):
    message, points = case
    assert np.array_equal(message_points(message), points)
    message = data.draw(damaged(message, "width", "height", "point_step", "row_step"))
    with contextlib.suppress(InputError), np.errstate(over="ignore", invalid="ignore"):
        assert message_points(message).shape == (message.width * (message.height or 1), 3)


@given(st.lists(UINT32, min_size=7, max_size=7), st.integers(0, 9), st.integers(0, 200), st.booleans())
def test_arbitrary_clouds(numbers, datatype, length, big_endian):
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

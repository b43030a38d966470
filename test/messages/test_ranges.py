"""Clouds and depth images whose fields are unusual or wrong."""

import contextlib

import numpy as np
import pytest
from bag_writing import compressed, header, rvl
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import InputError
from depth_estimation_ros.messages.ranges import decode_depth, message_points
from depth_estimation_ros.recordings.bags.writing import MESSAGES

GRID = np.random.default_rng(0).uniform(-5, 5, (3, 100, 4)).astype(np.float32)
POINTS = GRID[..., :3].reshape(-1, 3)


def cloud(**changes):
    message = MESSAGES.cloud(GRID, header(0))
    vars(message).update(changes)
    return message


def padded_rows(count):
    return np.pad(GRID.reshape(3, -1).view(np.uint8), ((0, 0), (0, count))).ravel()


@pytest.mark.parametrize(
    "changes",
    [
        {"row_step": 0},
        {"row_step": 100},
        {"row_step": 4800},
        {"point_step": 0, "row_step": 0},
        {"height": 0, "width": 300},
        {"row_step": 1632, "data": padded_rows(32)},
        {"height": 1, "width": 300, "data": GRID.tobytes() + bytes(160)},
        {"is_bigendian": True},
        {"is_bigendian": True, "data": GRID.byteswap().tobytes()},
        {"data": GRID.byteswap().tobytes()},
    ],
)
def test_a_cloud_whose_buffer_leaves_no_doubt_is_read(changes):
    assert np.array_equal(message_points(cloud(**changes)), POINTS)


@pytest.mark.parametrize(
    "changes",
    [
        {"point_step": 12},
        {"point_step": 12, "row_step": 1200},
        {"point_step": 12, "height": 1, "width": 300},
        {"point_step": 4, "width": 400},
        {"point_step": 32},
        {"data": padded_rows(32)},
        {"data": GRID.tobytes()[:-16]},
    ],
)
def test_a_cloud_that_contradicts_its_buffer_is_refused(changes):
    with pytest.raises(InputError, match="does not fit"):
        message_points(cloud(**changes))


@pytest.mark.parametrize("change", [{"offset": 0}, {"datatype": 8}])
def test_overlapping_fields_are_refused(change):
    message = cloud()
    for field in message.fields:
        vars(field).update(change)
    with pytest.raises(InputError, match="overlap"):
        message_points(message)


@pytest.mark.parametrize("stated", [0, 1])
def test_depth_is_read_whatever_its_byte_order_flag_says(photo, stated):
    millimetres = np.rint(photo.depth * 1000).astype("<u2")
    message = MESSAGES.image(millimetres, "16UC1", header(0))
    message.is_bigendian = stated
    assert np.allclose(decode_depth(message), millimetres / 1000)


def rvl_message(content):
    return compressed(0, "16UC1; compressedDepth rvl", bytes(12) + content)


@given(st.integers(0, 999), st.sampled_from([0, 0.05, 0.5, 1]), st.sampled_from([2, 300, 65536]))
def test_rvl_is_lossless(seed, share, limit):
    rng = np.random.default_rng(seed)
    counts = (rng.integers(1, limit, (17, 19)) * (rng.random((17, 19)) < share)).astype(np.uint16)
    assert np.array_equal(np.rint(decode_depth(rvl_message(rvl(counts))) * 1000), counts)


@given(st.integers(0, 200), st.binary(min_size=1, max_size=9))
def test_damaged_rvl_is_refused_or_keeps_its_size(position, damage):
    whole = rvl(np.arange(400, dtype=np.uint16).reshape(20, 20) % 50)
    with pytest.raises(InputError, match="cut short"):
        decode_depth(rvl_message(whole[:position]))
    with contextlib.suppress(InputError):
        assert decode_depth(rvl_message(whole[: 8 + position] + damage + whole[8 + position :])).shape == (
            20,
            20,
        )

"""A valid image message decodes to its colour. A damaged one gives a picture or an `InputError`."""

import contextlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from fuzzing import NOISE, UINT32, damaged, edited
from hypothesis import given
from hypothesis import strategies as st
from support import ENCODINGS, encoded

from depth_estimation_ros import InputError
from depth_estimation_ros.images.encodings import decode_message

EVEN_SIDE = st.integers(8, 24).map(lambda pairs: 2 * pairs)
COLOUR = st.tuples(*[st.integers(0, 255)] * 3)
# The decoder tells a 16-bit camera's true bit depth from its brightest pixel, so one colour must not be dark.
LIGHT_COLOUR = st.tuples(st.integers(0, 255), st.integers(112, 255), st.integers(0, 255))
EDITS = st.lists(st.tuples(st.integers(0, 400), st.integers(0, 6), st.binary(max_size=4)), max_size=3)


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(EVEN_SIDE, EVEN_SIDE, LIGHT_COLOUR, COLOUR, st.integers(0, 9), st.booleans())
def test_valid_raw_images_keep_their_colours(encoding, width, height, left, right, padding, big_endian):
    picture = np.full((height, width, 3), left, np.uint8)
    picture[:, 8:] = right
    pixels = decode_message(encoded(picture, encoding, padding, big_endian))
    assert (pixels.shape, pixels.dtype) == (picture.shape, np.uint8)
    is_grey = encoding.startswith("mono") or encoding.endswith("UC1")
    expected = (picture @ [0.299, 0.587, 0.114])[..., None] if is_grey else picture.astype(float)
    # Bayer patterns blend the two colours where they meet.
    assert np.delete(np.abs(pixels - expected), [7, 8], axis=1).max() <= 2


@given(st.sampled_from(ENCODINGS), st.integers(0, 9), st.booleans(), st.data())
def test_damaged_raw_images(encoding, padding, big_endian, data):
    message = data.draw(damaged(encoded(NOISE, encoding, padding, big_endian), "width", "height", "step"))
    with contextlib.suppress(InputError):
        pixels = decode_message(message)
        assert (pixels.shape, pixels.dtype) == ((message.height, message.width, 3), np.uint8)


@given(st.sampled_from([*ENCODINGS, "32FC1", ""]), st.integers(0, 40), UINT32, UINT32, st.integers(-9, 9))
def test_arbitrary_raw_images(encoding, width, height, step, spare):
    data = bytes(min(max(0, step * height + spare), 1 << 16))
    message = SimpleNamespace(
        width=width, height=height, encoding=encoding, step=step, is_bigendian=spare % 2, data=data
    )
    with contextlib.suppress(InputError):
        pixels = decode_message(message)
        assert (pixels.shape, pixels.dtype) == ((height, width, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tiff", ".webp", ".ppm"])
@given(edits=EDITS, from_end=st.booleans())
def test_damaged_compressed_images(suffix, edits, from_end):
    order = -1 if from_end else 1  # TIFF has its header last
    data = edited(cv2.imencode(suffix, NOISE)[1].tobytes()[::order], edits)[::order]
    with contextlib.suppress(InputError):
        pixels = decode_message(SimpleNamespace(data=data))
        assert (pixels.shape[2], pixels.dtype) == (3, np.uint8)

import struct
import tracemalloc
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ENCODINGS, difference, encoded

from depth_estimation_ros import InputError
from depth_estimation_ros.images.encodings import decode_message


def is_grey(encoding):
    return encoding.startswith("mono") or encoding == "8UC1"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_picture_and_its_depth(encoding, photo, estimator, reference):
    pixels = decode_message(encoded(photo.image, encoding))
    expected = cv2.cvtColor(photo.image, cv2.COLOR_RGB2GRAY)[..., None] if is_grey(encoding) else photo.image
    assert np.abs(pixels.astype(int) - expected).mean() < 4
    assert difference(estimator.estimate(pixels, photo.camera).depth, reference) < (
        0.1 if is_grey(encoding) else 0.03
    )


@given(st.sampled_from(ENCODINGS), st.integers(0, 65), st.booleans())
def test_padding_and_byte_order_change_nothing(encoding, padding, big_endian):
    image = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    plain = decode_message(encoded(image, encoding))
    assert np.array_equal(decode_message(encoded(image, encoding, padding, big_endian)), plain)


@pytest.mark.parametrize(("bits", "order"), [(10, "<"), (12, ">"), (16, ">")])
def test_sensors_that_fill_fewer_than_16_bits_are_not_dark(photo, bits, order):
    grey = photo.image[..., 0]
    message = encoded(photo.image, "mono16", big_endian=order == ">")
    message.data = (grey.astype(int) << (bits - 8)).astype(f"{order}u2").tobytes()
    assert np.abs(decode_message(message)[..., 0].astype(int) - grey).max() <= 1


def test_nv12_with_the_colour_plane_folded_into_its_step(photo):
    message = encoded(photo.image, "nv12")
    expected = decode_message(message)
    message.step = 960
    assert np.array_equal(decode_message(message), expected)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
def test_compressed_images_go_by_their_bytes(photo, suffix):
    message = SimpleNamespace(
        format="rgb8; wrong", data=cv2.imencode(suffix, photo.image[..., ::-1])[1].tobytes()
    )
    assert np.abs(decode_message(message).astype(int) - photo.image).mean() < 4


def test_a_jpeg_cut_short_is_refused(photo):
    whole = cv2.imencode(".jpg", photo.image)[1].tobytes()
    with pytest.raises(InputError, match="cut short"):
        decode_message(SimpleNamespace(data=whole[: len(whole) // 2]))


@pytest.mark.parametrize("side", [8100, 60000])
def test_oversized_images_are_refused_before_allocation(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    raw = SimpleNamespace(width=side, height=side, encoding="rgb8", step=3 * side, is_bigendian=0, data=b"")
    tracemalloc.start()
    for message in (SimpleNamespace(data=png), raw):
        with pytest.raises(InputError, match="64 megapixels"):
            decode_message(message)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6

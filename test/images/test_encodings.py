import struct
import tracemalloc
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import BAYER, ENCODINGS, difference, encoded

from depth_estimation_ros import InputError
from depth_estimation_ros.images.encodings import decode_message


def is_grey(encoding):
    return encoding.startswith("mono") or encoding.endswith("UC1")


def error(pixels, expected):
    return np.abs(pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("encoding", [*ENCODINGS, "i420", "yv12"])
def test_every_encoding_gives_the_picture(encoding, photo):
    expected = cv2.cvtColor(photo.image, cv2.COLOR_RGB2GRAY)[..., None] if is_grey(encoding) else photo.image
    assert error(decode_message(encoded(photo.image, encoding)), expected) < 4


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_pictures_depth(encoding, photo, estimator, reference):
    pixels = decode_message(encoded(photo.image, encoding))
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


def stored_in(picture, encoding, width, height):
    """A message for `picture`, in a larger buffer of which its fields say nothing."""
    rows, columns = picture.shape[:2]
    message = encoded(picture, encoding)
    message.data = encoded(np.pad(picture, ((0, height - rows), (0, width - columns), (0, 0))), encoding).data
    return message


@pytest.mark.parametrize(
    "encoding", ["bgr8", "mono8", "mono16", "yuyv", "nv12", "nv24", "i420", "bayer_rggb8"]
)
@pytest.mark.parametrize(
    ("size", "buffer"),
    [((410, 308), (416, 320)), ((320, 180), (320, 192)), ((240, 240), (256, 240)), ((300, 200), (320, 208))],
)
def test_a_buffer_that_hardware_has_rounded_up_is_read_without_shear(photo, encoding, size, buffer):
    picture = photo.image[: size[1], : size[0]]
    expected = decode_message(encoded(picture, encoding))
    assert np.abs(decode_message(stored_in(picture, encoding, *buffer)) - expected.astype(int)).max() <= 2


@given(st.integers(60, 130), st.integers(60, 130), st.integers(0, 40), st.integers(0, 20))
@example(width=60, height=60, more_columns=1, more_rows=0)
def test_any_larger_buffer_is_read_rightly_or_refused(photo, width, height, more_columns, more_rows):
    picture = photo.image[200 : 200 + height, 200 : 200 + width]
    try:
        pixels = decode_message(stored_in(picture, "rgb8", width + more_columns, height + more_rows))
    except InputError:
        return
    assert np.array_equal(pixels, picture)


@pytest.mark.parametrize("step", [0, 200, 800, 640, 200 * 150 * 3, 200 * 24])
def test_a_wrong_step_is_overruled_by_a_buffer_of_exactly_the_pictures_size(photo, step):
    message = encoded(photo.image[:150, :200], "rgb8")
    message.step = step
    assert np.array_equal(decode_message(message), photo.image[:150, :200])


@pytest.mark.parametrize("spare", [5, 600, -90000 % 4096])
def test_bytes_after_the_picture_are_ignored(photo, spare):
    message = encoded(photo.image[:150, :200], "rgb8")
    message.data += bytes(spare)
    assert np.array_equal(decode_message(message), photo.image[:150, :200])


@pytest.mark.parametrize(
    ("sent", "stated"),
    [
        ("rgba8", {"encoding": "rgb8"}),
        ("rgba8", {"encoding": "rgb8", "step": 600}),
        ("yuyv", {"encoding": "mono8"}),
        ("nv12", {"encoding": "mono8"}),
        ("mono8", {"encoding": "rgb8"}),
        ("rgb8", {"width": 150, "height": 200}),
        ("rgb8", {"width": 100}),
        ("rgb8", {"height": 100}),
    ],
)
def test_fields_that_contradict_the_buffer_are_refused(photo, sent, stated):
    message = encoded(photo.image[:150, :200], sent)
    vars(message).update(stated)
    with pytest.raises(InputError, match="Correct the driver"):
        decode_message(message)


@pytest.mark.parametrize("odd", [np.s_[5, 7], np.s_[0], np.s_[:, 0], np.s_[100:130, 100:130]])
def test_a_few_odd_pixels_do_not_darken_a_picture(photo, odd):
    values = photo.image[..., 1].astype("<u2") << 2
    values[odd] = 65535
    message = encoded(photo.image, "16UC1")
    message.data = values.tobytes()
    assert error(decode_message(message)[..., 0], photo.image[..., 1]) < 1


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("stated", [0, 1])
def test_the_byte_order_is_found_whatever_the_flag_says(photo, bits, order, stated):
    grey = photo.image[..., 1]
    noise = np.random.default_rng(0).integers(0, 1 << (bits - 8), grey.shape)
    message = encoded(photo.image, "mono16", big_endian=stated)
    message.data = ((grey.astype(int) << (bits - 8)) + noise).astype(f"{order}u2").tobytes()
    assert error(decode_message(message)[..., 0], grey) < 1


@pytest.mark.parametrize("pattern", BAYER)
@pytest.mark.parametrize(
    ("bits", "suffix", "target"), [(8, ".png", ""), (16, ".png", ""), (8, ".jpg", "mono8")]
)
def test_a_compressed_mosaic_gets_its_colours(photo, pattern, bits, suffix, target):
    mosaic = np.frombuffer(encoded(photo.image, f"bayer_{pattern}{bits}").data, f"u{bits // 8}").reshape(
        480, 640
    )
    form = f"bayer_{pattern}{bits}; {suffix[1:]} compressed {target}"
    message = SimpleNamespace(format=form, data=cv2.imencode(suffix, mosaic)[1].tobytes())
    assert error(decode_message(message), photo.image) < 5


@pytest.mark.parametrize(
    ("conversion", "target"), [(cv2.COLOR_RGB2BGR, "bgr8"), (cv2.COLOR_RGB2GRAY, "mono8")]
)
def test_a_mosaic_that_the_publisher_has_converted_is_left_alone(photo, conversion, target):
    data = cv2.imencode(".png", cv2.cvtColor(photo.image, conversion))[1].tobytes()
    pixels = decode_message(SimpleNamespace(format=f"bayer_rggb8; png compressed {target}", data=data))
    assert np.array_equal(pixels, decode_message(SimpleNamespace(format="png", data=data)))


def test_live_video_is_refused_by_its_name():
    with pytest.raises(InputError, match=r"H\.264.*republish"):
        decode_message(SimpleNamespace(format="h264", data=b"\0\0\0\1\x67" + bytes(99)))

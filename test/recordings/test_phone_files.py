"""Pictures and videos as phones save them, and as interrupted copies leave them."""

import io
import struct

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from depth_estimation_ros import InputError
from depth_estimation_ros.geometry.calibration import Calibration
from depth_estimation_ros.images.files import read_image, read_photo
from depth_estimation_ros.recordings.videos import video_frames

STORED = np.kron(np.random.default_rng(0).integers(0, 256, (2, 3, 3)), np.ones((32, 32, 1))).astype(np.uint8)
LANDSCAPE, PORTRAIT = Calibration(96, 64, ()), Calibration(64, 96, ())


def assert_alike(pixels, expected):
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).mean() < 8


def exif_with(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


def as_viewers_show(orientation):
    picture = Image.fromarray(STORED)
    picture.info["exif"] = exif_with(orientation)
    return np.asarray(ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_upright_unless_a_calibration_describes_its_stored_rows(tmp_path, suffix, orientation):
    if suffix == ".heic":
        pytest.importorskip("pillow_heif", "1.0").register_heif_opener()
    path = tmp_path / f"photo{suffix}"
    Image.fromarray(STORED).save(path, exif=exif_with(orientation), quality=95)
    assert_alike(read_photo(path), as_viewers_show(orientation))
    assert_alike(read_photo(path, LANDSCAPE), STORED)
    if orientation > 4:
        assert_alike(read_photo(path, PORTRAIT), as_viewers_show(orientation))


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_tiff_is_turned_once(tmp_path, orientation):
    Image.fromarray(STORED).save(tmp_path / "scan.tif", tiffinfo={0x0112: orientation})
    assert_alike(read_photo(tmp_path / "scan.tif"), as_viewers_show(orientation))


@pytest.mark.parametrize("exif", [b"Exif\0\0garbage", exif_with(6)[:-9], exif_with(0)])
def test_damaged_metadata_does_not_cost_the_picture(tmp_path, exif):
    Image.fromarray(STORED).save(tmp_path / "photo.jpg", exif=exif)
    assert_alike(read_photo(tmp_path / "photo.jpg"), STORED)


def test_a_jpeg_with_a_thumbnail_and_a_trailer_is_read_only_if_it_is_whole(tmp_path):
    stream = io.BytesIO()
    Image.fromarray(STORED).save(stream, "JPEG")
    plain = stream.getvalue()
    whole = plain[:2] + b"\xff\xe5" + struct.pack(">H", len(plain) + 2) + plain + plain[2:]
    (tmp_path / "motion.jpg").write_bytes(whole + b"a motion photo's video")
    assert_alike(read_image(tmp_path / "motion.jpg"), STORED)
    (tmp_path / "cut.jpg").write_bytes(whole[:-30])
    with pytest.raises(InputError, match="cut short"):
        read_image(tmp_path / "cut.jpg")


def write_video(path, images, codec="libx264", seconds_of_sound=0, first=0, **options):
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, 10, options={"preset": "ultrafast"} if codec == "libx264" else {})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if seconds_of_sound:
            sound = file.add_stream("aac", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds_of_sound), "f4"), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            file.mux(sound.encode(silence) + sound.encode(None))
        for index, image in enumerate(images, first):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts = index
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
@pytest.mark.parametrize(
    ("matrix", "orientation"),
    [((1, 0, 0, 1), 1), ((0, 1, -1, 0), 6), ((-1, 0, 0, -1), 3), ((0, -1, 1, 0), 8), ((0, 1, 1, 0), 5)],
)
def test_a_video_is_upright_unless_a_calibration_describes_its_stored_rows(
    tmp_path, suffix, matrix, orientation
):
    path = write_video(tmp_path / f"clip{suffix}", [STORED] * 2)
    content, (a, b, c, d) = bytearray(path.read_bytes()), (value << 16 for value in matrix)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(content)
    assert_alike(next(video_frames(path)), as_viewers_show(orientation))
    assert_alike(next(video_frames(path, LANDSCAPE)), STORED)


NOISE = list(np.random.default_rng(1).integers(0, 256, (20, 64, 96, 3), np.uint8))
CONTAINERS = [
    ("clip.mp4", {"movflags": "faststart"}),
    ("clip.mp4", {"movflags": "frag_every_frame+empty_moov"}),
    ("clip.mkv", {}),
    ("clip.mkv", {"live": "1"}),
    ("clip.avi", {"codec": "mjpeg"}),
    ("clip.mjpeg", {"codec": "mjpeg"}),
]


@pytest.mark.parametrize(("name", "options"), CONTAINERS)
def test_a_video_that_is_cut_short_gives_its_whole_frames_and_then_says_so(tmp_path, name, options):
    path = write_video(tmp_path / name, NOISE, **options)
    whole, found = list(video_frames(path)), []
    assert len(whole) == 20
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 8])
    with pytest.raises(InputError, match="cut short"):
        found.extend(video_frames(path))
    assert len(found) >= 8
    assert np.array_equal(found, whole[: len(found)])


@pytest.mark.parametrize("end", [0.6, 1])
def test_a_video_with_a_stretch_of_zeros_says_so(tmp_path, end):
    path = write_video(tmp_path / "clip.mp4", NOISE, movflags="faststart")
    content = np.fromfile(path, np.uint8)
    content[len(content) // 2 : int(len(content) * end)] = 0
    content.tofile(path)
    with pytest.raises(InputError, match="cut short or damaged"):
        list(video_frames(path))


@pytest.mark.parametrize(
    ("name", "options", "count"), [("a.mkv", {"seconds_of_sound": 5}, 20), ("a.mp4", {"first": -7}, 13)]
)
def test_a_whole_video_may_have_fewer_frames_than_its_header_suggests(tmp_path, name, options, count):
    assert len(list(video_frames(write_video(tmp_path / name, NOISE, **options)))) == count

"""Decodes a topic that carries video, in which most images depend on the ones before them."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...geometry.camera import MAX_PIXELS
from ...images.encodings import is_video_packet
from ...messages.builders import seconds
from .storage import MESSAGES, Bag, Record

_DECODERS_BY_NAME = {"vp8": "vp8", "vp9": "vp9", "av1": "libdav1d"}
# The first byte of an H.265 packet: a picture, a key frame, parameters, a delimiter or side information.
_H265_STARTS = {2 * kind for kind in (0, 1, 19, 20, 21, 32, 33, 34, 35, 39)}


def video_decoder_name(message: Any) -> str | None:
    """FFmpeg's decoder for an image message, or None if it is a still picture.

    H.264 and H.265 are told by their bytes, since drivers fill in `format` as they please.
    """
    if not hasattr(message, "format"):
        return None
    if is_video_packet(memoryview(message.data)):
        unit = bytes(message.data[:6]).partition(b"\1")[2].ljust(2)
        return "hevc" if unit[0] in _H265_STARTS and unit[1] == 1 else "h264"
    return next((name for codec, name in _DECODERS_BY_NAME.items() if codec in message.format.lower()), None)


def with_video_decoded(bag: Bag, topic: str, records: Iterable[Record]) -> Iterator[Record]:
    """The same records, except that any video packets on `topic` have become plain images."""
    name = video_decoder_name(bag.first(topic))
    if name is None:
        yield from records
        return
    decoder = _Decoder(name)
    for record in records:
        yield from decoder.feed(record) if record.topic == topic else [record]
    yield from decoder.feed(None)
    if lost := decoder.packets - decoder.images:
        bag.warn(
            f"{lost} of the {decoder.packets} messages on {topic} give no image. They are damaged, or come "
            "before the first key frame. A shorter interval between key frames would lose fewer."
        )


class _Decoder:
    def __init__(self, name: str) -> None:
        import av  # only bags with video need it

        self._av = av
        self._context: Any = av.CodecContext.create(name, "r")
        self._context.options = {"max_pixels": str(MAX_PIXELS)}
        self._waiting: dict[int, Record] = {}  # by the number of the packet
        self.packets = self.images = 0

    def feed(self, record: Record | None) -> Iterator[Record]:
        """The images that this packet completes. None ends the stream, and gives those that are held back."""
        packet = None
        if record:
            if not len(record.message.data):  # to FFmpeg, an empty packet would end the stream
                return
            packet = self._av.Packet(record.message.data.tobytes())
            packet.pts, self._waiting[self.packets] = self.packets, record
            self.packets += 1
        try:
            frames = self._context.decode(packet)
        except self._av.FFmpegError:
            return
        for frame in frames:
            if (source := self._source_of(frame)) and not frame.is_corrupt:
                self.images += 1
                image = MESSAGES.image(frame.to_ndarray(format="rgb24"), "rgb8", source.message.header)
                yield source._replace(message=image)

    def _source_of(self, frame: Any) -> Record | None:
        """The record whose stamp belongs to this frame."""
        waiting, number = self._waiting, frame.pts
        if number not in waiting:
            return None
        if frame.key_frame or not self._context.has_b_frames:
            for earlier in [each for each in waiting if each < number]:  # these will never give a frame
                del waiting[earlier]
        # With B-frames, packets are not in the order of their pictures, and some publishers stamp them in the
        # order of sending. Frames come out in the order of capture, so each takes the earliest stamp left.
        earliest = min(waiting, key=lambda each: seconds(waiting[each].message.header.stamp))
        waiting[number], waiting[earliest] = waiting[earliest], waiting[number]
        return waiting.pop(number)

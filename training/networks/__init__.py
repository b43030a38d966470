"""A network is an encoder, a decoder and a head, each named in a recipe."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from depth_estimation_ros.errors import InputError

from .architecture import Architecture
from .decoders import DetailDecoder
from .dinov2 import Dinov2
from .encoder import SIZE_MULTIPLE, Encoder
from .geometry import FINE_STRIDE, GEOMETRY_CHANNELS, geometry_channels, has_plane, log_unit
from .heads import BinHead, Head, LogDepthHead, Prediction
from .paper_decoders import ConcatDecoder, TransposedDecoder
from .resnet import ResNet

Decoder = DetailDecoder | ConcatDecoder | TransposedDecoder
ENCODERS: dict[str, Callable[..., Encoder]] = {"dinov2": Dinov2, "resnet": ResNet}
DECODERS: dict[str, Callable[..., Decoder]] = {
    "detail": DetailDecoder,
    "concat": ConcatDecoder,
    "transposed": TransposedDecoder,
}
HEADS: dict[str, Callable[..., Head]] = {"bins": BinHead, "log_depth": LogDepthHead}


class DepthNetwork(nn.Module):
    pixel_mean: Tensor
    pixel_gain: Tensor
    spread_gains: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        takes_plane, marks_floor = architecture.takes_plane, architecture.marks_floor
        self.encoder = architecture.encoder.build(ENCODERS, GEOMETRY_CHANNELS)
        if takes_plane and not self.encoder.reads_geometry:
            raise InputError(
                f"A {architecture.encoder.name} cannot be told the mount. Set 'mount_share' to 0."
            )
        self.decoder = architecture.decoder.build(DECODERS, self.encoder)
        self.head = architecture.head.build(HEADS, self.decoder.channels, marks_floor)
        has_spread = isinstance(self.head, BinHead)
        self.inputs = ("image", "intrinsics", *["plane"] * takes_plane)
        self.outputs = ("depth", *["spread"] * has_spread, *["floor"] * marks_floor)
        mean, deviation = torch.tensor([self.encoder.pixel_mean, self.encoder.pixel_deviation])
        self.register_buffer("pixel_mean", 255 * mean.view(1, 3, 1, 1))
        self.register_buffer("pixel_gain", 1 / (255 * deviation.view(1, 3, 1, 1)))
        # Factors that calibrate the predicted uncertainty, without and with a mount. Validation sets them.
        self.register_buffer("spread_gains", torch.ones(2))

    def load_file_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Load a model file's weights, which include graph constants and lack batch norm's counters."""
        own = self.state_dict()
        self.load_state_dict(
            {name: weights[name] if value.is_floating_point() else value for name, value in own.items()}
        )

    def predict(self, image: Tensor, intrinsics: Tensor, plane: Tensor) -> Prediction:
        """`image` is uint8, batch x rows x columns x RGB."""
        pixels = (image.float().permute(0, 3, 1, 2) - self.pixel_mean) * self.pixel_gain
        rows, columns = pixels.shape[2:]
        coarse, fine = (
            geometry_channels(intrinsics, plane, rows // stride, columns // stride, stride)
            for stride in (SIZE_MULTIPLE, FINE_STRIDE)
        )
        body_type = next(self.encoder.parameters()).dtype
        pixels, coarse, fine = (tensor.to(body_type) for tensor in (pixels, coarse, fine))
        encoded = self.encoder(pixels, coarse)
        features = self.decoder(encoded, pixels, fine)
        # Half precision would put visible steps in the depth.
        with torch.autocast(image.device.type, enabled=False):
            return self.head(features.float().permute(0, 2, 3, 1))._replace(encoded=encoded)

    def forward(self, image: Tensor, intrinsics: Tensor, plane: Tensor | None = None) -> tuple[Tensor, ...]:
        """The `outputs`: depth in metres, its relative standard deviation, and the probability of floor."""
        plane = torch.zeros_like(intrinsics) if plane is None else plane
        prediction = self.predict(image, intrinsics, plane)
        known = has_plane(plane)[:, 0]
        outputs = [(prediction.log_depth + log_unit(intrinsics, plane)[:, 0]).exp()]
        if prediction.variance is not None:
            gain = (1 - known) * self.spread_gains[0] + known * self.spread_gains[1]
            outputs.append(prediction.variance.clamp(min=1e-4).sqrt() * gain)
        if prediction.floor_logit is not None:
            outputs.append(prediction.floor_logit.sigmoid() * known)
        return tuple(outputs)

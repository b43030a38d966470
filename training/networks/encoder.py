"""What every encoder offers."""

from pathlib import Path

from torch import Tensor, nn

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
SIZE_MULTIPLE = 16
Link = tuple[nn.LayerNorm | nn.Linear, list[nn.Linear]]


class Encoder(nn.Module):
    """Its forward takes an image and the geometry at 1/16, and gives feature maps, shallowest first.

    Encoders are written out here, and only their weights come from the hub, because stored models name their
    tensors after these modules: those names must not move when a library is upgraded.
    """

    channels: list[int]
    strides: list[int]
    reads_geometry = False
    # The normalisation that the encoder expects, for pixel values in [0, 1].
    pixel_mean: tuple[float, ...] = IMAGENET_MEAN
    pixel_deviation: tuple[float, ...] = IMAGENET_DEVIATION

    def load_pretrained(self, source: str) -> None:
        """Load a `transformers` checkpoint, by hub id or folder."""
        raise NotImplementedError

    def learning_rate_factors(self, decay: float) -> dict[nn.Parameter, float]:
        """The pretrained parameters, each with a factor that shrinks towards the input."""
        raise NotImplementedError

    def rescalable_links(self) -> list[Link]:
        """Pairs of a layer and the only layers that read it. Export may move a scale factor between them."""
        return []


def checkpoint_folder(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source)
    from huggingface_hub import snapshot_download  # imported late: the torch back end must not need it

    return Path(snapshot_download(source, allow_patterns=["config.json", "model.safetensors"]))


def checkpoint_weights(folder: Path) -> dict[str, Tensor]:
    from safetensors.torch import load_file  # imported late: the torch back end must not need it

    return load_file(folder / "model.safetensors")

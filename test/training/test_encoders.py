"""The encoders, against those of `transformers` whose weights they load."""

import pytest
import torch
from safetensors.torch import save_file

from depth_estimation_training.networks.dinov2 import Dinov2
from depth_estimation_training.networks.resnet import ResNet


@pytest.mark.slow
def test_the_encoder_computes_what_transformers_does(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    config = Dinov2Config(
        hidden_size=128, num_hidden_layers=4, num_attention_heads=2, image_size=518, layerscale_value=3.0
    )
    theirs = Dinov2Model(config).eval()
    theirs.save_pretrained(tmp_path)
    ours = Dinov2(1, width=128, blocks=4)
    ours.load_pretrained(str(tmp_path))
    image = torch.randn(1, 3, 592, 592)
    patches = image.unflatten(3, (37, 16)).unflatten(2, (37, 16)).permute(0, 2, 4, 1, 3, 5).flatten(0, 2)
    small = torch.nn.functional.interpolate(patches, (14, 14), mode="bicubic")
    small = small.view(37, 37, 3, 14, 14).permute(2, 0, 3, 1, 4).reshape(1, 3, 518, 518)
    with torch.no_grad():
        expected = ours.tap_norms[2](theirs(small, output_hidden_states=True).hidden_states[3])[:, 1:]
        assert torch.allclose(ours(image, torch.ones(1, 1, 37, 37))[2].flatten(2).mT, expected, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("dilated", "unit_pixels"), [(False, False), (True, False), (False, True)])
def test_the_resnet_computes_what_transformers_does(tmp_path, dilated, unit_pixels):
    from transformers import ResNetConfig, ResNetForImageClassification

    torch.manual_seed(0)
    theirs = ResNetForImageClassification(
        ResNetConfig(embedding_size=8, hidden_sizes=[32, 64, 128, 256])
    ).eval()
    theirs.save_pretrained(tmp_path)
    ours = ResNet(0, width=8, dilated=dilated, unit_pixels=unit_pixels).eval()
    ours.load_pretrained(str(tmp_path))
    image = torch.rand(1, 3, 96, 128)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 1, 3, 1, 1)
    normalised = (image - mean) / deviation
    with torch.no_grad():
        maps = ours(image if unit_pixels else normalised, None)
        if unit_pixels:  # only the padding differs
            actual, expected = (
                maps[0][..., 2:-2, 2:-2],
                theirs.resnet.embedder.embedder(normalised)[..., 2:-2, 2:-2],
            )
        else:
            step = 4 if dilated else 1
            actual, expected = maps[-1][..., ::step, ::step], theirs.resnet(normalised).last_hidden_state
    assert (actual - expected).abs().max() < 1e-3 * expected.abs().max()


@pytest.mark.parametrize("prefix", ["", "model.backbone.conv_encoder.model."])
def test_a_resnet_loads_by_torchvisions_names_also_from_inside_detr(tmp_path, prefix):
    torch.manual_seed(0)
    theirs = ResNet(0, width=8).eval()
    layers = {("conv1", "bn1"): theirs.stem}
    for stage, blocks in enumerate(theirs.stages, 1):
        layers[f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1"] = blocks[0].shortcut
        for index, block in enumerate(blocks):
            for number, layer in enumerate(block.path, 1):
                layers[f"layer{stage}.{index}.conv{number}", f"layer{stage}.{index}.bn{number}"] = layer
    stored = {"fc.weight": torch.ones(3), "model.encoder.layers.0.fc1.weight": torch.ones(3)}
    for names, layer in layers.items():
        for name, part in zip(names, (layer.conv, layer.norm), strict=True):
            tensors = part.state_dict(prefix=f"{prefix}{name}.")
            stored |= {key: value for key, value in tensors.items() if value.is_floating_point()}
    save_file(stored, tmp_path / "model.safetensors")
    ours, image = ResNet(0, width=8).eval(), torch.randn(1, 3, 48, 64)
    ours.load_pretrained(str(tmp_path))
    torch.testing.assert_close(ours(image, None), theirs(image, None), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("frozen_statistics", [False, True])
def test_a_resnet_learns_only_what_is_not_frozen(frozen_statistics):
    encoder = ResNet(0, width=8, frozen_stages=2, frozen_statistics=frozen_statistics).train()
    before = {name: value.clone() for name, value in encoder.state_dict().items()}
    encoder(torch.randn(2, 3, 48, 64), None)[-1].sum().backward()
    torch.optim.SGD(encoder.parameters(), 0.1).step()
    changed = {name for name, value in encoder.state_dict().items() if not torch.equal(value, before[name])}
    assert {name[:8] for name in changed} == {"stages.2", "stages.3"}
    assert any("running_mean" in name for name in changed) != frozen_statistics

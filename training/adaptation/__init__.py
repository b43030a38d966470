"""From a bag to a model of that robot's world: extract, fine-tune, and offer the result if it is better."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.files import remove_dead_scratch, scratch_folder, write_bytes
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.recordings.bags.files import bag_files
from depth_estimation_ros.recordings.bags.synchronizer import Synchronizer
from depth_estimation_ros.recordings.datasets import list_frames

from ..data.batches import Batches
from ..data.sets import open_set
from ..export import export_checkpoint
from ..networks import DepthNetwork
from ..networks.from_model_file import state_dict_of
from ..recipes import Recipe
from ..runs.checkpoint import Checkpoint
from ..trainer import Trainer
from ..validation import validate
from .extraction import CALIBRATION, HELD_OUT, TRAINING, extract, mark_as_checked
from .verdict import Verdict, judge

FORMAT_VERSION = 1
# Going only part of the way keeps nearly all of the gain, and forgets half as much of the rest of the world.
_SHARE_OF_CHANGE = 0.7
_RECORD = "adapt.json"
_GENTLE = [
    "batch=4",
    "accumulation=1",
    "optimizer=adamw",
    "cooldown_share=0.7",
    "learning_rate=1e-4",
    "encoder_learning_rate=1.5e-5",
    "warmup_steps=20",
    "weight_decay=0",
]
_ONE_RIG = ["validation_share=0", "moved_share=0.1", "checkpoint_steps=200", "layer_decay=1"]


class Adaptation:
    verdict: Verdict  # once every stage is done

    def __init__(self, synchronizer: Synchronizer, out: Path, steps: int, rectified: bool, lens: str) -> None:
        """`rectified` and `lens` are as the user gave them. They only tell one run from another."""
        self._synchronizer, self._out, self._frames = synchronizer, out, out / "frames"
        embedded = Recipe.from_mapping(ModelFile.open().metadata.recipe)
        self._recipe = embedded.changed([*_GENTLE, *_ONE_RIG, f"steps={steps}"])
        self._claim(rectified, lens)

    def stages(self) -> Iterator[tuple[str, int, Iterator[Any]]]:
        """Each one's title, length and work. Finish a stage before taking the next."""
        if not (self._frames / TRAINING).exists():
            yield "Reading", len(self._synchronizer), extract(self._synchronizer, self._frames)
        mark_as_checked(self._frames)
        trainer = Trainer(self._recipe, [self._frames / TRAINING], self._out, init=["embedded"])
        yield "Training", self._recipe.steps - trainer.step, trainer.run()
        yield "Exporting and scoring", 2, self._finish(trainer)

    def _claim(self, rectified: bool, lens: str) -> None:
        synchronizer, out = self._synchronizer, self._out
        synchronizer.bag.require_outside(out)
        remove_dead_scratch(out)
        rig = synchronizer.rig
        first = synchronizer.bag.first(synchronizer.topics.image)
        record = {
            "format_version": FORMAT_VERSION,
            "files": {
                file.name: file.stat().st_size for file in bag_files(synchronizer.bag.path) if file.exists()
            },
            "first_stamp": [first.header.stamp.sec, first.header.stamp.nanosec],
            "topics": asdict(synchronizer.topics),
            "rig": repr([rectified, rig.mount, rig.floor_frame, rig.fixed_frame, lens]),
        }
        text, stored = json.dumps(record), out / _RECORD
        # Until its frames are listed, a run holds nothing worth keeping, so other options may be tried.
        is_ours = stored.exists() and (stored.read_text() == text or not (self._frames / TRAINING).exists())
        if not is_ours and out.exists() and any(out.iterdir()):
            raise InputError(
                f"{out} holds other work, or a run from another bag or options. Choose a new --out."
            )
        write_bytes(stored, text.encode())

    def _finish(self, trainer: Trainer) -> Iterator[None]:
        _go_part_of_the_way(trainer.network)
        self._widen_uncertainty(trainer)
        checkpoint = replace(Checkpoint.load(self._out), weights=trainer.network.cpu().state_dict())
        with scratch_folder(self._out) as scratch:
            candidate = scratch / "model.onnx"
            export_checkpoint(checkpoint, candidate)
            yield
            self.verdict = judge(
                candidate, list_frames(self._frames / HELD_OUT), self._out / "before_after.jpg"
            )
            if not self.verdict.objection:
                self.verdict = replace(self.verdict, model=candidate.replace(self._out / "model.onnx"))
        figures = {"before": self.verdict.before, "after": self.verdict.after}
        write_bytes(self._out / "held_out.json", json.dumps(figures, indent=1).encode())
        yield

    def _widen_uncertainty(self, trainer: Trainer) -> None:
        """Never narrower than the embedded model's: part of these labels is a model's own opinion."""
        network, recipe = trainer.network, replace(self._recipe, check_depth_unit=False)
        embedded = network.spread_gains.clone()
        held_out = open_set(self._frames / CALIBRATION, 1, recipe)[0]
        validate(
            network,
            [Batches([held_out], recipe, network.decoder.stride, False)],
            trainer.distributed.device,
            thorough=True,
        )
        network.spread_gains.copy_(torch.maximum(network.spread_gains, embedded))


def _go_part_of_the_way(network: DepthNetwork) -> None:
    """Blend the learnt weights with the embedded ones, if those are what training began with."""
    embedded = state_dict_of(ModelFile.open())
    frozen = {name: value for name, value in network.named_parameters() if not value.requires_grad}
    # Export rescales each model's layers in its own way, so a blend with another release's would be noise.
    if all(torch.equal(value.cpu(), embedded[name]) for name, value in frozen.items()):
        learnt = network.state_dict()
        network.load_state_dict(
            {name: embedded[name].lerp(value.cpu(), _SHARE_OF_CHANGE) for name, value in learnt.items()}
        )

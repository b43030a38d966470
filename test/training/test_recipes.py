"""Reading and validating recipes."""

import json
from dataclasses import replace

import pytest
from tiny_recipes import TINY

from depth_estimation_ros import InputError
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_training.networks import DepthNetwork
from depth_estimation_training.networks.from_model_file import inference_network
from depth_estimation_training.recipes import SHIPPED, Recipe


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"lerning_rate": 1}, "Did you mean 'learning_rate'"),
        ({"optimizer": "yelowfin"}, "Did you mean 'yellowfin'"),
        ({"encoder": {"name": "resnet"}}, "cannot be told the mount"),
        ({"encoder": {"name": "resnet", "frozen_stages": 5}}, "Give 0 to 4"),
        ({"batch": 1.5}, "'batch' cannot take 1.5. Give a whole number"),
        ({"batch": True}, "'batch' cannot take True. Give a number"),
        ({"steps": 0}, "'steps' cannot take 0. Give a positive value"),
        ({"seed": -1}, "'seed' cannot take -1. Give 0 or more"),
        ({"learning_rate": "fast"}, "'learning_rate' cannot take 'fast'. Give a number"),
        ({"weight_decay": "inf"}, "'weight_decay' .* finite"),
        ({"mount_share": 55}, "'mount_share' .* from 0 to 1"),
        ({"drops": [30000]}, "'drops' .* from 0 to 1"),
        ({"fill_holes": 1}, "'fill_holes' .* true or false"),
        ({"quality_pixels": [1024]}, "three numbers"),
        ({"sizes": []}, "'sizes' .* list of 1 or more"),
        ({"sizes": [320, 240]}, "'sizes' cannot take 320. Give a list"),
        ({"losses": []}, "'losses' .* list of 1 or more"),
        ({"losses": [{"name": "floor"}] * 2}, "a loss twice"),
        ({"losses": [{"name": "flor"}]}, "Did you mean 'floor'"),
        ({"head": "bins"}, "'head' .* needs a name"),
        ({"head": {"name": "bins", "bins": 2.5}}, "'bins' .* whole number"),
        ({"head": {"name": "log_depth", "bins": 2}}, "no options"),
        ({1: 2}, "'1' is not a key"),
        ({"sizes": [[100, 100]]}, "multiples of 16"),
        ({"head": {"name": "bin"}}, "Did you mean 'bins'"),
        ({"head": {"name": "bins", "neerest": 1}}, "Did you mean 'nearest'"),
    ],
)
def test_mistakes_in_a_recipe_are_named(change, reason):
    with pytest.raises(InputError, match=reason):
        DepthNetwork(Recipe.from_mapping(TINY | change).architecture)


def test_numbers_may_be_written_as_people_write_them():
    changes = ["learning_rate=3e-5", "steps=2e3", "optimizer=SGD", "pretrained=", "head.farthest=1e2"]
    recipe = Recipe.from_mapping(TINY).changed(changes)
    assert (recipe.learning_rate, recipe.steps, recipe.optimizer, recipe.pretrained) == (
        3e-5,
        2000,
        "sgd",
        "",
    )
    assert isinstance(recipe.steps, int)
    assert DepthNetwork(recipe.architecture).head.centres[-1].exp().item() == pytest.approx(100)


def test_a_misspelt_part_is_not_reported_as_missing():
    without_head = {key: value for key, value in TINY.items() if key != "head"}
    with pytest.raises(InputError, match="has no 'head'"):
        Recipe.from_mapping(without_head)
    with pytest.raises(InputError, match="Did you mean 'head'"):
        Recipe.from_mapping(without_head | {"haed": TINY["head"]})


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.yaml")))
def test_a_shipped_recipe_survives_being_stored(name):
    recipe = Recipe.load(name)
    assert Recipe.from_mapping(json.loads(json.dumps(recipe.to_mapping()))) == recipe


def test_a_model_file_with_a_recipe_from_a_later_version_is_explained(small_model):
    model = ModelFile.open(small_model)
    later = replace(model.metadata, recipe=TINY | {"encoder": {"name": "dinov9"}})
    with pytest.raises(InputError, match=r"dinov9.*Upgrade this package"):
        inference_network(replace(model, metadata=later), "fp32")

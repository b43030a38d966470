import re

import onnx
import pytest

from depth_estimation_ros import InputError
from depth_estimation_ros.inference.model_file import EMBEDDED, ModelFile


def test_the_embedded_model_is_small_and_names_no_machine():
    content = EMBEDDED.read_bytes()
    assert len(content) <= 30e6
    assert not re.search(rb"site-packages|/training/|\.py\b\", line", content)


@pytest.mark.parametrize("length", [0, 1000, 10_000_000])
def test_a_file_cut_short_is_refused(tmp_path, length):
    (tmp_path / "cut.onnx").write_bytes(EMBEDDED.read_bytes()[:length])
    with pytest.raises(InputError, match="mono-depth export"):
        ModelFile.open(tmp_path / "cut.onnx")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"format_version": 1', '"format_version": 2', "Upgrade"),
        ('"metres"', '"relative"', "not metres"),
        ("{", "", "export"),
    ],
)
def test_metadata_that_this_release_cannot_honour_is_refused(tmp_path, old, new, reason):
    model = ModelFile.open().graph()
    model.metadata_props[0].value = model.metadata_props[0].value.replace(old, new)
    onnx.save(model, tmp_path / "other.onnx")
    with pytest.raises(InputError, match=reason):
        ModelFile.open(tmp_path / "other.onnx")

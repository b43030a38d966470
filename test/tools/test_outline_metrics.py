"""The outline measures, on a box before a wall."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros.tools.evaluate.outline_metrics import outline_figures

TRUTH = np.full((480, 640), 3, np.float32)
TRUTH[140:340, 200:440] = 1
VALID = TRUTH > 0


@given(st.floats(0.3, 3))
def test_the_truth_at_any_scale_is_perfect(scale):
    assert outline_figures(TRUTH * np.float32(scale), TRUTH, VALID) == {
        "outline_f1": 1,
        "outline_overshoot": 0,
    }


def test_a_misplaced_or_blurred_outline_scores_less():
    assert outline_figures(np.roll(TRUTH, 30, 1), TRUTH, VALID)["outline_f1"] == pytest.approx(0.53, abs=0.05)
    assert outline_figures(cv2.blur(TRUTH, (99, 99)), TRUTH, VALID)["outline_f1"] == 0


def test_a_near_rim_overshoots_and_a_near_face_does_not():
    with_rim = np.where(cv2.dilate(TRUTH, np.ones((5, 5))) > TRUTH, 0.7 * TRUTH, TRUTH)
    assert outline_figures(with_rim, TRUTH, VALID)["outline_overshoot"] > 0.1
    assert outline_figures(np.where(TRUTH < 2, 0.7 * TRUTH, TRUTH), TRUTH, VALID)["outline_overshoot"] == 0


def test_holes_in_the_truth_make_no_outlines():
    assert outline_figures(TRUTH, TRUTH, TRUTH > 2) == {}

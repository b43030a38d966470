"""Refuses calibrations that cannot belong to their image, whether they come from a topic or from a file.

Depth is proportional to the focal length, so a K that was made for another image size would scale every
distance without any other sign. What gives it away is the principal point, which lies near the centre of the
image that was calibrated.
"""

from ..errors import InputError
from .calibration import FISHEYE, Calibration, Intrinsics

# The principal point of a real lens is within a few percent of the centre. The two nearest common
# resolutions, such as 640x480 and 800x600, differ by a factor of 1.25.
_MAX_SIZE_RATIO = 1.17
_SAME_SIZE_RATIO = 1.06
_MAX_SHIFT = 0.2  # along one axis, as a share of the distance from the centre to the edge
_COMMON_SIZES = {
    *((320, 180), (320, 240), (424, 240), (640, 360), (640, 400), (640, 480), (752, 480), (848, 480)),
    *((960, 540), (960, 720), (1280, 720), (1280, 800), (1280, 960), (1280, 1024)),
    *((1440, 1080), (1600, 1200), (1920, 1080), (1920, 1200), (1920, 1440)),
}
_MAX_FOCAL_RATIO = 1.4
_MAX_SKEW = 0.02
_MAX_TANGENTIAL = 0.2
_BINNING_ADVICE = " With binning, K and the size must both describe the unbinned sensor."
_CROP_ADVICE = (
    " If the image is truly cropped, state the whole sensor's size and K with a roi, or add 'cropped: true' "
    "to a calibration file."
)


def check_calibration(calibration: Calibration, rectified: bool, size: tuple[int, int]) -> None:
    """`size` is the sensor's, before any region of interest and binning."""
    used, other = calibration.intrinsics(rectified), calibration.intrinsics(not rectified)
    k, d = calibration.k, calibration.d
    uses_k = bool(k) and not rectified and used[0] == k[0]
    if uses_k and max(map(abs, (k[1] / k[0], k[3] / k[0], k[6], k[7]))) > _MAX_SKEW:
        raise InputError(
            "The calibration's K has numbers where zeros belong. Write it as fx, 0, cx, 0, fy, cy, 0, 0, 1."
        )
    if not calibration.cropped:
        check_centre(used, size, _BINNING_ADVICE * (max(calibration.binning) > 1) + _CROP_ADVICE)
    if calibration.lens_model == FISHEYE:
        return
    if not rectified and any(abs(value) > _MAX_TANGENTIAL for value in d[2:4]):
        raise InputError(
            f"The calibration's tangential distortion, {d[2]:g} and {d[3]:g}, fits no real lens. List the "
            "coefficients as k1, k2, p1, p2, k3, or name the model equidistant if the lens is a fisheye."
        )
    if not any(d) and _ratio(used[0], other[0]) > _MAX_FOCAL_RATIO and not misfit(other, size):
        raise InputError(
            f"The calibration's K and P give focal lengths of {used[0]:g} and {other[0]:g}, with no "
            "distortion to explain that. Restore its distortion coefficients, or correct the wrong matrix."
        )


def check_centre(intrinsics: Intrinsics, size: tuple[int, int], further_advice: str) -> None:
    if cause := misfit(intrinsics, size):
        raise InputError(
            f"The calibration does not fit {size[0]}x{size[1]}: its principal point is at "
            f"({intrinsics[2]:g}, {intrinsics[3]:g}), so {cause}. Give the size that it was made for, or "
            f"calibrate at this one.{further_advice}"
        )


def misfit(intrinsics: Intrinsics, size: tuple[int, int]) -> str:
    """The likely reason why these intrinsics do not belong to an image of this size, or "" if they may."""
    fx, fy, cx, cy = intrinsics
    width, height = size
    implied = (2 * cx + 1, 2 * cy + 1)
    if min(cx, cy) <= 0:
        return "it was left out, or measured from the image's centre instead of its corner"
    across, down = implied[0] / width, implied[1] / height
    if max(_ratio(across, 1), _ratio(down, 1)) <= _MAX_SIZE_RATIO:
        return ""
    if _is_near(implied, (height, width)):
        return "width and height are probably swapped, or the image was turned"
    # An offset along one axis alone is what a crop gives, so that is refused only on further evidence.
    is_scaled = min(across, down) > _MAX_SIZE_RATIO or max(across, down) < 1 / _MAX_SIZE_RATIO
    is_stretched = _ratio(fx, fy) > _MAX_SIZE_RATIO and _ratio(fx / fy, across / down) < _MAX_SIZE_RATIO
    is_far = max(abs(across - 1), abs(down - 1)) > _MAX_SHIFT
    is_other_mode = (
        is_far and size in _COMMON_SIZES and any(_is_near(implied, each) for each in _COMMON_SIZES)
    )
    if is_scaled or is_stretched or is_other_mode or max(across, down) > 2:
        return f"it was probably made for an image of about {implied[0]:.0f}x{implied[1]:.0f}"
    return ""


def _is_near(size: tuple[float, float], other: tuple[int, int]) -> bool:
    return max(map(_ratio, size, other)) < _SAME_SIZE_RATIO


def _ratio(first: float, second: float) -> float:
    return max(first / second, second / first)

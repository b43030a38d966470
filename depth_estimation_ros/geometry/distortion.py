"""Where the polynomial that describes a lens's distortion stops describing the lens."""

from dataclasses import replace

import numpy as np
from numpy.polynomial import polynomial

from ..arrays import Array, Mask
from .calibration import FISHEYE
from .camera import Camera

_MAX_ROOT_GAP = 0.01  # relative to the root
_MAX_IMAGINARY_SHARE = 0.1


def without_cancelling_poles(camera: Camera) -> Camera:
    """The same lens, without any pole in its image that a zero right beside it cancels.

    A fit of the rational model often leaves such a pair, as in the factory calibrations of OAK cameras. It
    is no property of the glass: it only makes the model swing wildly along one thin ring of pixels.
    """
    if len(camera.distortion) < 8:
        return camera
    with np.errstate(all="ignore"):
        try:
            zeros, poles = (list(polynomial.polyroots(terms)) for terms in _radial_terms(camera))
        except np.linalg.LinAlgError:  # the coefficients overflow
            return camera
    reach, count = float(np.hypot(*camera.rays).max()) ** 2, len(poles)
    for pole in list(poles):
        if zeros and 0 < pole.real < 1.1 * reach and abs(pole.imag) < _MAX_IMAGINARY_SHARE * pole.real:
            zero = zeros[int(np.abs(np.array(zeros) - pole).argmin())]
            if abs(zero - pole) < _MAX_ROOT_GAP * abs(pole):
                zeros.remove(zero)
                poles.remove(pole)
    if len(poles) == count:
        return camera
    (k1, k2, k3), denominator = _terms_with_roots(zeros), _terms_with_roots(poles)
    d = camera.distortion
    return replace(camera, distortion=(k1, k2, *d[2:4], k3, *denominator, *d[8:]))


def folded_pixels(camera: Camera) -> Mask:
    """Past its first turning point a lens polynomial runs back into the image, and would show it twice."""
    pixel_radii = np.hypot(*camera.rays)
    radii = np.linspace(0, float(pixel_radii.max()), 1000)
    if camera.distortion_model == FISHEYE:
        angles = np.arctan(radii)
        bent = angles * polynomial.polyval(angles**2, (1, *camera.distortion))
    else:
        numerator, denominator = (polynomial.polyval(radii**2, terms) for terms in _radial_terms(camera))
        bent = radii * numerator / denominator
    turns = np.flatnonzero(np.diff(bent) <= 0)
    folded: Mask = pixel_radii > (radii[turns[0]] if turns.size else np.inf)
    return folded


def _radial_terms(camera: Camera) -> tuple[Array, Array]:
    """The numerator and denominator of the radial factor, as polynomials in the squared radius."""
    d = (*camera.distortion, *[0.0] * 8)
    return np.array([1, d[0], d[1], d[4]]), np.array([1, *d[5:8]])


def _terms_with_roots(roots: list[complex]) -> list[float]:
    """The three higher terms of the polynomial that has these roots, and is 1 at zero."""
    terms = polynomial.polyfromroots(roots)
    return [*(terms[1:] / terms[0]).real, 0.0, 0.0, 0.0][:3]

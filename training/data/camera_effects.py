"""What real cameras do to a picture: colour casts, bad light, blur, noise, compression, monochrome."""

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array, Pixels


def degrade(image: Pixels, rng: np.random.Generator) -> Pixels:
    light = rng.random()
    dim = light < 0.12
    gains = (0.12, 0.55) if dim else (1.25, 2.5) if light > 0.92 else (0.7, 1.25)
    image = _expose(image, rng, rng.uniform(*gains))
    grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    saturation = 0.0 if rng.random() < 0.08 else rng.uniform(0.6, 1.3)
    image = cv2.addWeighted(image, saturation, grey, 1 - saturation, 0)
    if rng.random() < 0.1:
        image = np.ascontiguousarray(image[..., rng.permutation(3)])
    if rng.random() < 0.25:
        image = _blur(image, rng)
    if dim or rng.random() < 0.3:
        noise = rng.standard_normal((*image.shape[:2], 3 if saturation else 1), np.float32)
        image = (image + noise * rng.uniform(1, 5)).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.15:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 90))])[1]
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    if rng.random() < 0.15:
        image = _with_border(image, int(rng.integers(2, 6)))
    return image


def shift_colours_and_border(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Half of the images get a border, of up to about a fiftieth of their width."""
    image = shift_colours(image, rng)
    if rng.random() < 0.5:
        image = _with_border(image, 1 + int(rng.integers(image.shape[1] // 50 + 1)))
    return image


def _with_border(image: Pixels, rim: int) -> Pixels:
    """Registered and rectified images often come with a black border."""
    return cv2.copyMakeBorder(image[rim:-rim, rim:-rim], rim, rim, rim, rim, cv2.BORDER_CONSTANT)


def _expose(image: Pixels, rng: np.random.Generator, gain: float) -> Pixels:
    return _with_levels(image, rng.uniform(0.75, 1.3), gain * rng.uniform(0.9, 1.1, 3))


def shift_colours(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Change brightness, gamma and colour, each with a probability of one half, as Tan and others do."""
    brightness, gamma, colour = (
        rng.uniform(1 - reach, 1 + reach, count) if rng.random() < 0.5 else np.ones(count)
        for reach, count in ((0.25, 1), (0.2, 1), (0.1, 3))
    )
    return _with_levels(image, float(gamma[0]), brightness * colour)


def _with_levels(image: Pixels, gamma: float, gains: Array) -> Pixels:
    levels = np.linspace(0, 1, 256)[:, None] ** gamma * gains
    return cv2.LUT(image, (255 * levels).clip(0, 255).round().astype(np.uint8)[:, None])


def _blur(image: Pixels, rng: np.random.Generator) -> Pixels:
    if rng.random() < 0.6:
        # As blurred as an enlarged close-up at times, or blur alone would say that things are near.
        return cv2.GaussianBlur(image, (0, 0), 0.4 * 6 ** rng.random())
    streak = np.zeros((13, 13), np.float32)
    # A robot that turns smears its picture sideways.
    x, y = int(rng.integers(-6, 7)), int(rng.integers(-3, 4))
    cv2.line(streak, (6 - x, 6 - y), (6 + x, 6 + y), (1.0,))
    return cv2.filter2D(image, -1, streak / streak.sum())


def smudge(image: Pixels, rng: np.random.Generator) -> tuple[Pixels, Array]:
    """Draw a blurred object right at the lens. Also returns how much of each pixel it covers."""
    rows, columns = image.shape[:2]
    cover = np.zeros((rows // 8, columns // 8), np.float32)
    centre = rng.uniform(0, 1, 2)
    centre[rng.integers(2)] = rng.choice([0.0, 1.0])
    axes = rng.uniform(0.25, 0.9, 2) * cover.shape[1]
    cv2.ellipse(
        cover, ((centre * cover.shape[::-1]).tolist(), (2 * axes).tolist(), rng.uniform(0, 180)), (1.0,), -1
    )
    cover = cv2.resize(cv2.GaussianBlur(cover, (0, 0), rng.uniform(0.7, 2.5)), (columns, rows))
    tint = np.array([1.0, 0.55, 0.45]) if rng.random() < 0.5 else rng.uniform(0.7, 1, 3)
    shade = (
        cv2.resize(rng.uniform(0.6, 1, (2, 2)), (columns, rows))[..., None] * tint * rng.uniform(0, 15) ** 2
    )
    return (image + (shade - image) * cover[..., None]).astype(np.uint8), cover

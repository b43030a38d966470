"""An evaluation as one HTML page: its figures, the error by range, and the worst frames."""

import base64
import heapq
import html
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...arrays import Pixels
from ...files import write_bytes
from ...images.previews import comparison
from .metrics import depth_errors, range_bands
from .scoring import Score

_WORST_FRAMES = 8
_PANEL_WIDTH = 320
_PAGE = """<!doctype html>
<meta charset="utf-8">
<title>{title}</title>
<style>
body {{ font: 16px sans-serif; max-width: 1280px; margin: 2em auto; padding: 0 1em }}
td, th {{ padding: 0.15em 1.5em 0.15em 0; text-align: left }}
img {{ max-width: 100% }}
figure {{ margin: 1em 0 }}
</style>
<h1>{title}</h1>
<p>Means over images, with no alignment.</p>
{figures}
<h2>By true range</h2>
{ranges}
{charts}
<h2>The worst frames</h2>
<p>The image, the model's depth, the true depth, and the error: blue is too near, red is too far.</p>
{frames}
"""


class Report:
    def __init__(self) -> None:
        self._bands: dict[str, list[dict[str, float]]] = {}
        self._worst: list[tuple[float, str, bytes]] = []

    def add(self, score: Score) -> None:
        truth, depth, valid, abs_rel = score.truth, score.depth, score.valid, score.figures["abs_rel"]
        estimates, truths = depth[valid], truth.depth[valid]
        for band, inside in range_bands(truths).items():
            self._bands.setdefault(band, []).append(depth_errors(estimates[inside], truths[inside]))
        if len(self._worst) < _WORST_FRAMES or abs_rel > self._worst[0][0]:
            size = (_PANEL_WIDTH, round(_PANEL_WIDTH * truth.camera.height / truth.camera.width))
            small = cv2.resize(truth.image, size, interpolation=cv2.INTER_AREA)
            heapq.heappush(
                self._worst, (abs_rel, score.name, _jpeg(comparison(small, depth, truth.depth * valid)))
            )
            if len(self._worst) > _WORST_FRAMES:
                heapq.heappop(self._worst)

    def write(self, path: Path, title: str, figures: Mapping[str, Any], charts: Mapping[str, Pixels]) -> None:
        keys = list(depth_errors(np.ones(1), np.ones(1)))
        ranges = [
            (band, len(frames), *(float(np.mean([frame[key] for frame in frames])) for key in keys))
            for band, frames in sorted(self._bands.items())
        ]
        worst = sorted(self._worst, reverse=True)
        page = _PAGE.format(
            title=html.escape(title),
            figures=_table(("figure", "value"), figures.items()),
            ranges=_table(("range", "frames", *keys), ranges),
            charts="".join(_figure(caption, _jpeg(chart)) for caption, chart in charts.items()),
            frames="".join(_figure(f"{name}: AbsRel {error:.3f}", jpeg) for error, name, jpeg in worst),
        )
        write_bytes(path, page.encode(errors="replace"))


def _jpeg(picture: Pixels) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


def _figure(caption: str, jpeg: bytes) -> str:
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return f'<figure><figcaption>{html.escape(caption)}</figcaption><img alt="" src="{source}"></figure>\n'


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        texts = (f"{cell:.3f}" if isinstance(cell, float) else html.escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>\n"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"

"""Times the bare network, and the estimator as a Python program uses it."""

import importlib.util
import itertools
import statistics
from functools import partial
from typing import Any

import numpy as np

from ...errors import InputError
from ...estimator import DepthEstimator
from ...inference.backends import thread_count
from ...inference.cpu.abort_guard import require_onnxruntime_starts
from ...inference.graphs.static import static_graph
from ...inference.runtime_imports import import_onnxruntime
from ...settings import Settings
from .footage import Footage
from .stopwatch import Figures, median_ms

_MAX_FRAMES = 300


class WarmEstimator:
    """An estimator that has already handled one frame, so that no timing includes compiling the network."""

    def __init__(self, footage: Footage, settings: Settings) -> None:
        self.footage, self.settings = footage, settings
        self.estimator = DepthEstimator(**vars(settings))
        self.first_frame = self.estimator.estimate(footage.images[0], footage.camera)
        network = self.estimator.network
        framing = network.model.metadata.framing(self.first_frame.camera, settings.quality)
        self.input_size = framing.input_size
        self.inputs = network.model.feed(self.first_frame.color, framing, None)
        self._runner = network.runner(self.input_size)

    def network_ms(self, count: int) -> float:
        return median_ms(lambda: self._runner(self.inputs), count)


def python_figures(warm: WarmEstimator) -> Figures:
    estimator, footage = warm.estimator, warm.footage
    count, upcoming, camera = (
        min(footage.length, _MAX_FRAMES),
        itertools.cycle(footage.images),
        footage.camera,
    )
    bearings = np.linspace(-0.5, 0.5, 240)
    wall = float(np.nanmedian(warm.first_frame.depth)) * np.stack([bearings, 0 * bearings, np.ones(240)], 1)

    def navigate() -> Any:
        frame = estimator.estimate(next(upcoming), camera, footage.mount, wall)
        obstacles = frame.mount and frame.obstacles
        return frame.cloud, obstacles and (obstacles.marking, obstacles.clearing, obstacles.scan)

    stages = {
        "network_ms": lambda: warm.network_ms(5),
        "python_ms": lambda: median_ms(lambda: estimator.estimate(next(upcoming), camera).cloud, 5),
        "python_with_navigation_ms": lambda: median_ms(navigate, 5),
    }
    if importlib.util.find_spec("onnxruntime"):
        try:
            session = _stock_session(warm)
        except InputError as error:
            yield "stock_onnxruntime_ms", f"not timed: {error}"
        else:
            run_stock = partial(session.run, None, warm.inputs)
            stages["stock_onnxruntime_ms"] = lambda: median_ms(run_stock, 3, 1)
    # The stages take turns, so that a drift in the machine's speed affects them all equally.
    rounds = [{name: stage() for name, stage in stages.items()} for _ in range(max(1, count // 10))]
    times = {name: statistics.median(turn[name] for turn in rounds) for name in stages}
    yield "backend", estimator.network.description
    yield from times.items()
    if stock_ms := times.get("stock_onnxruntime_ms"):
        yield "times_faster_than_stock_onnxruntime", stock_ms / times["network_ms"]


def _stock_session(warm: WarmEstimator) -> Any:
    """The same model in plain ONNX Runtime, in float32 and at a fixed size, for comparison."""
    require_onnxruntime_starts()
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = thread_count(warm.settings)
    # Its threads would otherwise keep spinning, and slow the stage that is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    graph = static_graph(warm.estimator.network.model.graph(), warm.input_size)
    return runtime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])

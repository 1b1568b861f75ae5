"""The Multi-Ball Motion task (Ding's Fig. 4), drawn from its geometry."""

from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image

from .....scenarios.ball_motion import SECONDS_SHOWN, Balls, draw_balls
from ....atomic import atomically
from ....reports.style import COLOURS, STYLE

DIFFICULTIES = (0.1, 0.5, 0.9)
FRAMES_PER_SECOND = 10
WIDTH, DPI = 750, 100


def example_trials(seed: int) -> dict[float, Balls]:
    rng = np.random.default_rng(seed)
    return {difficulty: draw_balls(difficulty, rng) for difficulty in DIFFICULTIES}


def arenas(trials: dict[float, Balls]) -> tuple[Figure, Callable[[float], None]]:
    """Returns the trials side by side, and a function that moves them to a time in seconds."""
    figure = Figure(figsize=(WIDTH / DPI, 3), dpi=DPI)
    figure.subplots_adjust(0.01, 0.1, 0.99, 0.9, 0.04)
    clock, circles = figure.text(0.5, 0.03, "", ha="center"), []
    for axis, (difficulty, balls) in zip(figure.subplots(1, len(trials)), trials.items(), strict=True):
        spacing = np.diff(np.sort(balls.arrivals)).mean()
        axis.set(xlim=(-1.02, 1.02), ylim=(-1.02, 1.02), aspect=1)
        axis.set_title(f"difficulty {difficulty:g}: arrivals {spacing:.1f} s apart")
        axis.set_axis_off()
        axis.add_patch(Circle((0, 0), 1, facecolor="0.92", edgecolor="0.8"))
        axis.plot(0, 0, "+", color="black", markersize=8)
        arena = [Circle((0, 0), r, color=colour) for r, colour in zip(balls.radii, COLOURS, strict=False)]
        circles.append([axis.add_patch(circle) for circle in arena])

    def move(seconds: float) -> None:
        hidden = seconds > SECONDS_SHOWN
        clock.set_text(
            f"{seconds:.1f} s: " + ("past the end of what people see" if hidden else "which arrives first?")
        )
        for arena, balls in zip(circles, trials.values(), strict=True):
            for circle, centre, arrival in zip(arena, balls.positions(seconds), balls.arrivals, strict=True):
                circle.set(center=centre, alpha=0.4 if hidden else 1, visible=seconds <= arrival)

    return figure, move


def last_frame(trials: dict[float, Balls]) -> Figure:
    """Draws what people see as they answer, with the path that each ball has come along."""
    figure, move = arenas(trials)
    move(SECONDS_SHOWN)
    for axis, balls in zip(figure.axes, trials.values(), strict=True):
        for start, end, colour in zip(balls.starts, balls.positions(SECONDS_SHOWN), COLOURS, strict=False):
            axis.plot(*np.transpose([start, end]), ":", color=colour)
    return figure


def write_animation(trials: dict[float, Balls], path: Path) -> None:
    """Writes a GIF in real time, until the last ball has arrived."""
    end = max(balls.arrivals.max() for balls in trials.values())
    frames: list[Image.Image] = []
    with matplotlib.rc_context(STYLE):
        figure, move = arenas(trials)
        canvas = FigureCanvasAgg(figure)
        moving = [*figure.texts, *(ball for axis in figure.axes for ball in axis.patches[1:])]
        for artist in moving:
            artist.set_animated(True)
        canvas.draw()
        background = canvas.copy_from_bbox(figure.bbox)
        for frame in range(int(end * FRAMES_PER_SECOND) + 2):
            move(frame / FRAMES_PER_SECOND)
            canvas.restore_region(background)
            for artist in moving:
                figure.draw_artist(artist)
            frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).quantize(64))
    with atomically(path) as draft:
        frames[0].save(
            draft,
            "GIF",
            save_all=True,
            append_images=frames[1:],
            duration=1000 / FRAMES_PER_SECOND,
            loop=0,
            optimize=False,
        )

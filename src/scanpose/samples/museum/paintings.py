"""Generated paintings: a scene is laid in with flat shapes, then worked over with brush strokes."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from scanpose.geometry import Array
from scanpose.samples.kit.materials import Colour, clouds, encode, shade, vary
from scanpose.samples.museum.art import Picture

_SIDE = 640
# From the zenith to the horizon, then the nearest land.
_WEATHERS: list[list[Colour]] = [
    [(58, 88, 140), (214, 150, 128), (255, 214, 130), (38, 48, 44)],
    [(74, 132, 190), (160, 198, 220), (246, 236, 204), (56, 92, 48)],
    [(96, 128, 140), (208, 196, 160), (250, 224, 160), (96, 72, 36)],
    [(104, 96, 156), (226, 164, 168), (255, 222, 186), (52, 62, 92)],
    [(20, 34, 82), (48, 92, 150), (196, 206, 170), (16, 30, 42)],
]
_RED, _YELLOW, _BLUE, _WHITE = (204, 58, 42), (238, 182, 52), (36, 78, 150), (240, 230, 208)
_ORANGE, _TEAL, _PINK, _BLACK = (226, 122, 48), (50, 128, 120), (214, 128, 140), (34, 34, 44)
_PIGMENTS = [_RED, _YELLOW, _BLUE, _WHITE, _ORANGE, _TEAL, _PINK, _BLACK]
_PLACES = ["Valdora", "Sant'Elmo", "Marenne", "Lindau Point", "Corvara", "Ostermoor", "Belcastro", "Kerlouan"]
_HOURS = ["Morning", "Evening", "Autumn", "Still Air", "Late Light", "Spring", "After Rain"]


class _Canvas:
    """Positions are in heights, from the top left, so that x runs to `aspect`."""

    def __init__(self, number: int, aspect: float, rng: Generator) -> None:
        self.aspect, self.rng = aspect, rng
        # Taken in turn, so that two paintings of one genre differ in both.
        self.weather = _WEATHERS[(number + number // len(_GENRES)) % len(_WEATHERS)]
        self.place = _PLACES[number % len(_PLACES)]
        self.scale = round(_SIDE / max(aspect, 1))
        self.pixels: Array = np.zeros((self.scale, round(self.scale * aspect), 3), np.float32)
        self.y, self.x = np.indices(self.pixels.shape[:2], np.float32) / self.scale

    def noise(self, down: int, across: int) -> Array:
        return clouds(self.rng, self.pixels.shape, (down, across))

    def pick(self, colours: Sequence[Colour]) -> Colour:
        return vary(colours[int(self.rng.integers(len(colours)))], self.rng, 8)

    def wash(self, colour: ArrayLike, cover: Array) -> None:
        self.pixels += np.clip(cover, 0, 1)[..., None] * (np.asarray(colour, np.float32) - self.pixels)

    def polygon(self, points: ArrayLike, colour: Colour) -> None:
        cv2.fillPoly(self.pixels, [(np.asarray(points) * self.scale).astype(np.int32)], colour)

    def oval(self, x: float, y: float, radii: tuple[float, float], colour: Colour, turn: float = 0) -> None:
        centre, axes = np.rint(np.array([(x, y), radii]) * self.scale).astype(int).tolist()
        cv2.ellipse(self.pixels, centre, axes, turn, 0, 360, colour, -1)

    def ball(self, x: float, y: float, radius: float, colour: Colour) -> None:
        """Lit from the upper left."""
        for step in np.linspace(0, 0.9, 9).tolist():
            shift, size = 0.4 * radius * step, radius * (1 - step)
            self.oval(x - shift, y - shift, (size, size), shade(colour, 0.5 + 0.8 * step**0.7))

    def sky(self, horizon: float) -> list[Colour]:
        weather = [vary(colour, self.rng, 7) for colour in self.weather]
        for channel, stops in enumerate(np.transpose(weather[:3])):
            self.pixels[..., channel] = np.interp(self.y, (0, 0.6 * horizon, horizon), stops)
        sun = np.hypot(self.x - self.rng.uniform(0.2, 0.8) * self.aspect, self.y - 0.5 * horizon)
        self.wash((255, 240, 196), 0.8 * np.exp(-7 * sun) + (sun < 0.035))
        cloud = self.noise(6, 3)
        self.wash(shade(weather[2], 1.05), 2.2 * cloud - 0.2)
        self.wash(shade(weather[1], 0.8), 1.6 * cloud - 0.8)
        return weather

    def mirror(self, horizon: float, water: Colour) -> None:
        """Water below the horizon, which reflects what is above it."""
        ripples = self.noise(40, 4) * (self.y - horizon + 0.05)
        source = ((self.x + 0.1 * ripples) * self.scale, (2 * horizon - self.y + 0.1 * ripples) * self.scale)
        reflection = cv2.remap(self.pixels, *source, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        self.wash(0.66 * reflection + np.multiply(water, 0.26) + 60 * ripples[..., None], self.y > horizon)

    def brush(self, looseness: float) -> None:
        """Repaint with strokes that follow the contours, in ever finer brushes."""
        study = np.clip(self.pixels, 0, 255).astype(np.uint8)
        grey = cv2.GaussianBlur(self.pixels.mean(axis=2), (0, 0), 4)
        down, across = np.gradient(grey)
        angles = np.arctan2(across, -down - 0.2) + 0.5 * self.noise(4, 4)
        painted = study.copy()
        for count, length, width in ((2500, 11, 4), (5000, 6, 2)):
            y, x = self.rng.integers(0, grey.shape, (count, 2)).T
            reach = length * np.stack([np.cos(angles[y, x]), np.sin(angles[y, x])], axis=1)
            ends = (np.stack([x, y], axis=1) + np.stack([reach, -reach])).astype(int).tolist()
            colours = study[y, x] * self.rng.normal(1, 0.06, (count, 1)) + self.rng.normal(0, 4, (count, 3))
            for start, end, colour in zip(*ends, colours.tolist(), strict=True):
                cv2.line(painted, start, end, colour, width)
        self.wash(cv2.GaussianBlur(painted, (0, 0), 0.7), np.full(grey.shape, looseness))


def _landscape(canvas: _Canvas) -> str:
    rng, horizon = canvas.rng, canvas.rng.uniform(0.58, 0.68)
    _, haze, _, land = canvas.sky(horizon)
    for nearness in (0.25, 0.5, 0.8):
        ridge = horizon - (1 - nearness) * (0.26 + 0.3 * canvas.noise(1, 3)[0])
        colour = np.add(haze, nearness * np.subtract(land, haze)) + 22 * canvas.noise(6, 9)[..., None]
        canvas.wash(colour, (canvas.y - ridge) * 200)
    canvas.mirror(horizon, haze)
    side = rng.choice([0, canvas.aspect])
    bank = 0.76 + 0.26 * np.abs(canvas.x - side) / canvas.aspect + 0.04 * canvas.noise(1, 5)[0]
    canvas.wash(land + canvas.noise(14, 8)[..., None] * (50, 44, 14), (canvas.y - bank) * 200)
    for offset in rng.uniform(0.05, 0.45, rng.integers(2, 5)):
        x, top = abs(side - offset), 0.15 + offset * rng.uniform(0.6, 1.0)
        canvas.polygon([(x - 0.011, 0.9), (x + 0.011, 0.9), (x, top)], shade(land, 0.6))
        for dx, dy in rng.normal(0, (0.04, 0.065), (130, 2)):
            leaves = shade(vary(land, rng, 7), max(0.5, 1.2 - 5 * (dx + dy)))
            canvas.oval(x + dx, top + 0.1 + dy, (0.02, 0.012), leaves, rng.uniform(-30, 30))
    canvas.brush(0.75)
    return f"The Lake at {canvas.place}, {rng.choice(_HOURS)}"


def _harbour(canvas: _Canvas) -> str:
    rng, horizon = canvas.rng, canvas.rng.uniform(0.56, 0.66)
    zenith, *_ = canvas.sky(horizon)
    side = rng.choice([0, canvas.aspect])
    for rise in (0.2, 0.12, 0.05):
        for offset in rng.uniform(0, 0.62 * canvas.aspect, 16):
            x, half = abs(side - offset), rng.uniform(0.025, 0.05)
            top = horizon - (rise + rng.uniform(0.03, 0.14)) * (1.1 - offset / canvas.aspect * 1.4)
            wall = shade(canvas.pick([(232, 200, 150), (206, 132, 96), (236, 222, 196)]), 1 - 1.5 * rise)
            canvas.polygon([(x - half, top), (x + half, top), (x + half, horizon), (x - half, horizon)], wall)
            canvas.polygon([(x - 1.2 * half, top), (x + 1.2 * half, top), (x, top - 0.03)], (140, 68, 50))
            for y in np.arange(top + 0.025, horizon, 0.04).tolist():
                for across in (-0.45, 0.45):
                    canvas.oval(x + across * half, y, (0.004, 0.009), shade(wall, 0.45))
    canvas.mirror(horizon, zenith)
    for near in np.sort(rng.uniform(0.05, 0.28, rng.integers(2, 5))):
        at, size = (rng.uniform(0.12, 0.88) * canvas.aspect, horizon + near), 0.08 + 1.2 * near
        for outline, colour in (
            ([(-0.35, 0.05), (0.35, 0.05), (0.1, 0.3), (-0.15, 0.24)], shade(zenith, 0.6)),
            ([(-0.42, -0.06), (0.46, -0.09), (0.3, 0.06), (-0.33, 0.06)], (54, 38, 34)),
            ([(0, -0.11), (0.02, -1), (-0.25, -0.55), (-0.38, -0.14)], canvas.pick([_WHITE, _ORANGE])),
            ([(0.04, -0.12), (0.04, -0.85), (0.42, -0.13)], (228, 214, 186)),
        ):
            canvas.polygon(np.multiply(outline, size) + at, colour)
    canvas.brush(0.65)
    return f"The Harbour of {canvas.place}, {rng.choice(_HOURS)}"


def _flowers(canvas: _Canvas) -> str:
    rng, middle = canvas.rng, canvas.aspect / 2
    ground = canvas.pick([(62, 54, 40), (44, 70, 76), (150, 124, 78)])
    canvas.pixels[:] = ground * (1.35 - canvas.x + 0.25 * canvas.noise(3, 3))[..., None]
    canvas.wash((134, 90, 54) + 24 * canvas.noise(20, 2)[..., None], (canvas.y - 0.78) * 200)
    canvas.oval(middle + 0.08, 0.87, (0.17, 0.025), (56, 38, 26))
    canvas.ball(middle, 0.74, 0.135, canvas.pick([(70, 108, 170), (206, 200, 184), (176, 104, 60)]))
    for x, y in rng.normal((middle, 0.42), (0.125, 0.11), (90, 2)):
        turn = np.degrees(np.arctan2(y - 0.65, x - middle))
        canvas.oval(x, y, (0.055, 0.013), shade((72, 108, 56), rng.uniform(0.5, 1.3)), turn)
    blooms = [canvas.pick([_RED, _YELLOW, _WHITE, _ORANGE, _PINK]) for _ in range(4)]
    for x, y in rng.normal((middle, 0.38), (0.115, 0.105), (30, 2)):
        colour, size = canvas.pick(blooms), rng.uniform(0.014, 0.032)
        for angle in np.linspace(0, 2 * np.pi, 11).tolist():
            petal = shade(colour, rng.uniform(0.85, 1.05) - 0.18 * np.sin(angle + 0.8))
            at = (x + size * np.cos(angle), y + 0.8 * size * np.sin(angle))
            canvas.oval(*at, (size, 0.45 * size), petal, np.degrees(angle))
        canvas.ball(x, y, 0.45 * size, (170, 116, 36))
    for y in np.sort(rng.uniform(0.85, 0.93, 4)):
        x = middle + rng.choice([-1, 1]) * rng.uniform(0.13, 0.3)
        canvas.oval(x + 0.025, y + 0.034, (0.05, 0.012), (60, 40, 28))
        canvas.ball(x, y, 0.042, canvas.pick([_RED, _YELLOW]))
    canvas.brush(0.5)
    return f"{rng.choice(['Dahlias', 'Asters', 'Anemones', 'Zinnias'])} from {canvas.place}"


def _fields(canvas: _Canvas) -> str:
    rng, horizon = canvas.rng, canvas.rng.uniform(0.36, 0.48)
    canvas.sky(horizon)
    crops = [(222, 180, 70), (128, 152, 72), (196, 140, 62), (84, 122, 70), (150, 122, 172)]
    for depth in (0, 0.05, 0.13, 0.26):
        edge = horizon + depth + (0.04 + 0.15 * depth) * canvas.noise(1, 1)[0]
        canvas.wash(canvas.pick(crops) + 26 * canvas.noise(14, 7)[..., None], (canvas.y - edge) * 200)
        for column in rng.integers(0, len(edge), 3):
            tall = rng.uniform(0.6, 1.1) * (0.05 + 0.5 * depth)
            for lit, colour in ((0, (28, 54, 40)), (0.07, (56, 88, 52))):
                at = (column / canvas.scale - lit * tall, edge[column] - 0.85 * tall)
                canvas.oval(*at, ((0.2 - lit) * tall, (1 - lit) * tall), colour)
    for x, y in rng.uniform((0, horizon + 0.32), (canvas.aspect, 1), (170, 2)):
        canvas.oval(x, y, (0.012 * y, 0.008 * y), canvas.pick([_RED] * 4 + [_WHITE]))
    canvas.brush(0.85)
    return f"Poppies near {canvas.place}, {rng.choice(_HOURS)}"


def _abstract(canvas: _Canvas) -> str:
    rng = canvas.rng
    canvas.pixels[:] = (226, 212, 182)
    for _ in range(9):
        canvas.polygon(rng.uniform(-0.4, 1.4, (3, 2)) * (canvas.aspect, 1), canvas.pick(_PIGMENTS))
    for size in np.sort(rng.uniform(0.1, 0.36, 5))[::-1]:
        x, y = rng.uniform(0.15, 0.85, 2) * (canvas.aspect, 1)
        cut = rng.uniform(0, np.pi)
        for radius in np.linspace(size, 0.04, 4):
            for half in (0, np.pi):
                arc = np.linspace(cut + half, cut + half + np.pi, 32)
                half_disc = radius * np.stack([np.cos(arc), np.sin(arc)], 1) + (x, y)
                canvas.polygon(half_disc, canvas.pick(_PIGMENTS))
    canvas.pixels *= 1 + 0.12 * canvas.noise(5, 5)[..., None]
    canvas.brush(0.35)
    return f"{rng.choice(['Rhythm', 'Discs', 'Counterpoint', 'Fugue'])} No. {rng.integers(1, 100)}"


_GENRES: list[tuple[Callable[[_Canvas], str], tuple[float, float]]] = [
    (_harbour, (1.3, 1.6)),
    (_flowers, (0.74, 0.86)),
    (_landscape, (1.25, 1.6)),
    (_fields, (1.2, 1.45)),
    (_abstract, (0.8, 1.25)),
]


def paint(number: int, rng: Generator) -> Picture:
    """A new painting. Consecutive numbers are of different genres."""
    compose, aspects = _GENRES[number % len(_GENRES)]
    canvas = _Canvas(number, rng.uniform(*aspects), rng)
    title = compose(canvas)
    height, width, _ = canvas.pixels.shape
    return Picture(title, encode(canvas.pixels), width / height, "Oil on canvas")

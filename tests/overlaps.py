"""Finds the labels of a drawn figure that lie on one another, or outside it."""

from itertools import combinations

import numpy as np
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

# Each label's text and corners, by chart. A label's box is taller than its letters.
_ON_SCREEN = """() => [...document.querySelectorAll(".js-plotly-plot")].map(plot =>
    [...plot.querySelectorAll(".main-svg text")]
    .filter(text => text.textContent.trim() && text.checkVisibility({visibilityProperty: true}))
    .map(text => {
        const {x, y, width: w, height: h} = text.getBBox(), trim = 3;
        const corners = [[x, y + trim], [x + w, y + trim], [x + w, y + h - trim], [x, y + h - trim]]
            .map(at => new DOMPoint(...at).matrixTransform(text.getScreenCTM()));
        return [text.textContent, corners.map(at => [at.x, at.y])];
    }))"""


def _colliding(labels):
    shapes = [(text, Path([*corners, corners[0]])) for text, corners in labels]
    return [(a, b) for (a, one), (b, other) in combinations(shapes, 2) if one.intersects_path(other)]


def on_screen(tab):
    """The number of charts, and the pairs of labels that collide."""
    charts = tab.page.evaluate(_ON_SCREEN)
    return len(charts), [pair for labels in charts for pair in _colliding(labels)]


def in_image(canvas, boxes=(), to_pixels=None):
    """The pairs of labels that collide, and the labels that are cut off or lie within none of any `boxes`."""
    labels, draw = [], Text.draw

    def measured(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            angle, turned = text.get_rotation(), Text.get_window_extent(text, renderer)
            text.set_rotation(0)
            w, h = Text.get_window_extent(text, renderer).size / 2 - 1
            text.set_rotation(angle)
            place = Affine2D().rotate_deg(angle).translate(*turned.get_points().mean(axis=0))
            labels.append((text.get_text(), place.transform([[-w, -h], [w, -h], [w, h], [-w, h]])))

    Text.draw = measured
    try:
        canvas.draw()
    finally:
        Text.draw = draw
    size = canvas.figure.bbox.size
    cut = [text for text, at in labels if np.any((at < -1) | (at > size + 1))]
    outlines = [Path(to_pixels(corners)) for corners in boxes]
    astray = [text for text, at in labels if boxes and not any(o.contains_points(at).all() for o in outlines)]
    return _colliding(labels) + cut + astray

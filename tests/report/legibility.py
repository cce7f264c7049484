"""Finds what an editor would object to in a drawn figure, as the renderer measures it."""

import numpy as np


def texts(figure):
    """Every title, label and note, and each figure in a cell."""
    found = list(figure.texts)
    for ax in figure.axes:
        found += [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
        found += [*ax.get_xticklabels(), *ax.get_yticklabels()]
    return [text for text in found if text.get_visible() and text.get_text()]


def faults(figure):
    """Lists the texts that are cut or that overlap, and those that cover another panel."""
    shown = [*texts(figure), *figure.legends, *figure.axes]
    boxes = np.array([each.get_window_extent().padded(-1).extents for each in shown])
    low, high = boxes[:, :2], boxes[:, 2:]
    cut = (low < 0).any(axis=1) | (high > figure.bbox.max).any(axis=1)
    overlap = np.triu(((low[:, None] < high) & (high[:, None] > low)).all(axis=2), 1)
    pairs = [(shown[i], shown[j]) for i, j in np.argwhere(overlap)]
    covered = [(a, b) for a, b in pairs if a not in getattr(b, "_children", ())]
    return [f"{shown[i]} is cut" for i in np.flatnonzero(cut)] + [f"{a} on {b}" for a, b in covered]


def legend_of(figure):
    return [_one_line(text) for legend in figure.legends for text in legend.get_texts()]


def words_of(figure):
    """Its titles and notes, outside the panels."""
    return " ".join(map(_one_line, figure.texts))


def title_of(ax):
    return _one_line(ax.title)


def rows_of(ax):
    return list(map(_one_line, ax.get_yticklabels()))


def _one_line(text):
    return text.get_text().replace("\n", " ")

"""Colours that stay apart for colour-blind readers. No meaning rests on colour alone."""

import numpy as np

from treegen.ir.floats import Floats

# Okabe and Ito's palette, then three of Paul Tol's muted colours.
_PALETTE = (
    *("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"),
    *("#332288", "#882255", "#999933"),
)
GREY = "#BBBBBB"
VALUE_COLOUR = _PALETTE[1]


def class_colours(importance: Floats) -> list[str]:
    """By class. Where there are too many, the less important ones share grey."""
    colours = [GREY] * len(importance)
    chosen = np.sort(np.argsort(-importance, kind="stable")[: len(_PALETTE)])
    for position, colour in zip(chosen.tolist(), _PALETTE, strict=False):
        colours[position] = colour
    return colours


def tint(colour: str, strength: float) -> str:
    """From white at 0 to the colour itself at 1."""
    channels = (round(255 - strength * (255 - each)) for each in bytes.fromhex(colour[1:]))
    return "#" + bytes(channels).hex().upper()

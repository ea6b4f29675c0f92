"""Normalising blocks of joint log scores, in place. Where every class is impossible, the prior takes their place."""

import math

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.simd import (
    LANES,
    Lanes,
    fma,
    gather,
    if_above,
    if_equal,
    lane,
    load,
    load_some,
    scatter,
    scratch,
    shift_bits,
    splat,
    store,
    store_some,
)

_FEW_CLASSES = 24
_TILE = _FEW_CLASSES * LANES
_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds a float to a whole number, and leaves in its low bits the exponent of 2 ** (that number + 64).
_ROUNDER = 1.5 * 2.0**52 + 1023 + 64
_TAYLOR = tuple((1 / math.factorial(power + 1), 1 / math.factorial(power + 2)) for power in range(10, -1, -2))


def softmax(joint: Floats, log_prior: Floats, as_logs: bool = False) -> None:
    """Turn C-ordered joint log scores into probabilities, or into their logs."""
    (_across_rows if len(log_prior) <= _FEW_CLASSES else _across_classes)(joint, log_prior, as_logs)


@kernel
def choose(joint: Floats, log_prior: Floats, best: Ints) -> None:
    """Write the place of each row's highest score, or of the first among equals."""
    rows, classes = joint.shape
    likeliest = 0
    for place in range(classes):
        likeliest = place if log_prior[place] > log_prior[likeliest] else likeliest
    for top in range(0, rows, LANES):
        highest, places = splat(-np.inf), splat(likeliest)
        for place in range(classes):
            score = gather(joint, top * classes + place, rows - top, classes)
            highest, places = if_above(score, highest, score, highest), if_above(score, highest, place, places)
        for row in range(top, min(top + LANES, rows)):
            best[row] = lane(places, row - top)


@inline
def _exp(x: Lanes) -> Lanes:
    """`exp(x)` for `x <= 0`, to the last digit or two."""
    x = if_above(x, -746.0, x, -746.0)
    rounded = fma(x, _LOG2_E, _ROUNDER)
    halvings = rounded - _ROUNDER
    rest = fma(halvings, -_LN2_LOW, fma(halvings, -_LN2_HIGH, x))
    # The even and the odd terms are summed apart, so that neither waits for the other.
    square, (even, odd) = rest * rest, (splat(_TAYLOR[0][0]), splat(_TAYLOR[0][1]))
    for for_even, for_odd in _TAYLOR[1:]:
        even, odd = fma(even, square, for_even), fma(odd, square, for_odd)
    series = fma(fma(odd, rest, even), rest, 1.0)
    # Scaled in two steps, so that results too small for a normal float come out right.
    return series * shift_bits(rounded, 52) * 2.0**-64


@kernel
def _across_rows(joint: Floats, log_prior: Floats, as_logs: bool) -> None:
    rows, classes = joint.shape
    tile, logs, top_prior = scratch(_TILE), scratch(LANES), -np.inf
    for place in range(classes):
        top_prior = if_above(log_prior[place], top_prior, log_prior[place], top_prior)
    for top in range(0, rows, LANES):
        at, highest, total = top * classes, splat(-np.inf), splat(0.0)
        for place in range(classes):
            score = gather(joint, at + place, rows - top, classes)
            highest = if_above(score, highest, score, highest)
            store(tile, place * LANES, score)
        for place in range(classes):
            shifted = if_equal(highest, -np.inf, log_prior[place] - top_prior, load(tile, place * LANES) - highest)
            share = _exp(shifted)
            total = total + share
            store(tile, place * LANES, shifted if as_logs else share)
        for row in range(LANES if as_logs else 0):
            logs[row] = -math.log(lane(total, row))
        scale, offset = (splat(1.0), load(logs, 0)) if as_logs else (1.0 / total, splat(0.0))
        for place in range(classes):
            scatter(joint, at + place, rows - top, classes, fma(load(tile, place * LANES), scale, offset))


@kernel
def _across_classes(joint: Floats, log_prior: Floats, as_logs: bool) -> None:
    rows, classes = joint.shape
    for row in range(rows):
        at, highest = row * classes, -np.inf
        for _ in range(2):
            tops = load(joint, at + classes - LANES)
            for place in range(0, classes - LANES, LANES):
                tops = if_above(load(joint, at + place), tops, load(joint, at + place), tops)
            for place in range(LANES):
                highest = if_above(lane(tops, place), highest, lane(tops, place), highest)
            if highest > -np.inf:
                break
            for place in range(classes):
                joint[row, place] = log_prior[place]
        totals, total = splat(0.0), 0.0
        for place in range(0, classes, LANES):
            shifted = load_some(joint, at + place, classes - place) - highest
            share = _exp(shifted)
            totals = totals + if_above(classes - place, load(_PLACES, 0), share, 0.0)
            store_some(joint, at + place, classes - place, shifted if as_logs else share)
        for place in range(LANES):
            total += lane(totals, place)
        scale, offset = (1.0, -math.log(total)) if as_logs else (1 / total, 0.0)
        for place in range(0, classes, LANES):
            normalised = fma(load_some(joint, at + place, classes - place), scale, offset)
            store_some(joint, at + place, classes - place, normalised)


_PLACES = np.arange(LANES, dtype=np.float64)

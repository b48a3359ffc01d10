"""From a density map to one point for each bird."""

from itertools import product

import cv2
import numpy as np

from barncount.vision.arrays import Floats, Indices

_ROUNDS = 2
_LEAST_SHARE = 1e-3


def place_birds(density: Floats) -> Floats:
    """As many points as the map counts, as fractions of the picture.

    Each peak gets its whole birds. Those that are left go to the peaks with the largest remainders.
    """
    rows, columns = np.nonzero(density > density.max() * _LEAST_SHARE)
    places, masses = np.column_stack([columns, rows]) + 0.5, density[rows, columns]
    peaks = np.unique(_summits(density).reshape(density.shape)[rows, columns], return_inverse=True)[
        1
    ]
    exact = np.bincount(peaks, masses)
    exact = exact * density.sum() / max(exact.sum(), 1e-12)
    birds = exact.astype(int)
    birds[np.argsort(birds - exact, kind="stable")[: round(density.sum()) - birds.sum()]] += 1
    points = [
        point
        for peak in np.flatnonzero(birds)
        for point in _halve(places[peaks == peak], masses[peaks == peak], birds[peak])
    ]
    held = birds[peaks] > 0  # A peak that got no bird would drag its neighbour's point away.
    fractions: Floats = _settle(np.reshape(points, (-1, 2)), places[held], masses[held])
    return fractions / density.shape[::-1]


def towards_whole_birds(density: Floats) -> Floats:
    """Scale each peak's mass towards a whole number: 0.9 becomes 0.99, and 1.5 stays 1.5.

    The mass that a network gives a bird drifts from farm to farm, while its peak stays put.
    """
    scaled: Floats = density * (1 - np.sinc(2 * peak_masses(density)))
    return scaled


def peak_masses(density: Floats) -> Floats:
    """For each cell, the birds in the whole peak that it belongs to."""
    summits = _summits(density)
    return np.bincount(summits, density.ravel())[summits].reshape(density.shape)


def peak_maxima(density: Floats, values: Floats) -> Floats:
    """For each cell, the greatest of `values` in the whole peak that it belongs to."""
    summits, maxima = _summits(density), np.zeros(density.size, values.dtype)
    np.maximum.at(maxima, summits, values.ravel())
    return maxima[summits].reshape(density.shape)


def _summits(density: Floats) -> Indices:
    """For each cell, the flat index of the peak that the steepest way up leads to."""
    rows, columns = density.shape
    padded = np.pad(density, 1)
    highest, uphill = density.copy(), np.zeros(density.shape, np.intp)
    for y, x in product((-1, 0, 1), repeat=2):
        neighbour = padded[1 + y : 1 + y + rows, 1 + x : 1 + x + columns]
        uphill[neighbour > highest] = y * columns + x
        np.maximum(highest, neighbour, out=highest)
    summits: Indices = np.arange(density.size) + uphill.ravel()
    while not np.array_equal(further := summits[summits], summits):
        summits = further
    return summits


def _halve(places: Floats, masses: Floats, birds: int) -> list[Floats]:
    """Cut across the longer spread, with mass on each side for its share of the birds."""
    if birds < 2 or len(places) < 2:
        return [np.average(places, 0, masses) for _ in range(birds)]
    order = np.argsort(places[:, places.std(axis=0).argmax()], kind="stable")
    places, masses, first = places[order], masses[order], birds // 2
    cut = np.searchsorted(masses.cumsum(), masses.sum() * first / birds).clip(1, len(places) - 1)
    return _halve(places[:cut], masses[:cut], first) + _halve(
        places[cut:], masses[cut:], birds - first
    )


def _settle(points: Floats, places: Floats, masses: Floats) -> Floats:
    """Move each point to the middle of the mass that is nearest to it."""
    for _ in range(_ROUNDS if len(points) else 0):
        matches = cv2.BFMatcher().match(places.astype(np.float32), points.astype(np.float32))
        owners = np.array([match.trainIdx for match in matches])
        weights = masses**2  # Towards the peaks, not the gaps between birds.
        totals = np.bincount(owners, weights, len(points))[:, None]
        sums = np.column_stack(
            [np.bincount(owners, weights * axis, len(points)) for axis in places.T]
        )
        points = np.where(totals > 0, sums / np.maximum(totals, 1e-12), points)
    return points

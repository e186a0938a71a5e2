"""Sorts a million numbers with the three kernels of radix_sort.wgsl, a byte at a time."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import wavesmith

SOURCE = Path(__file__).with_suffix(".wgsl")
DIGITS, TILE = 256, 32 * 128

count, scan, scatter = (wavesmith.compile(SOURCE, entry=entry) for entry in ("count", "scan", "scatter"))


def radix_sort(unsorted: NDArray[np.uint32]) -> NDArray[np.uint32]:
    tiles = -(-len(unsorted) // TILE)
    keys, spare = unsorted.copy(), np.empty_like(unsorted)
    places = np.empty((DIGITS, tiles), np.uint32)
    for shift in range(0, 32, 8):
        count.run(tiles, keys=keys, places=places, shift=shift, tiles=tiles)
        scan.run(1, places=places, tiles=tiles)
        scatter.run(tiles, keys=keys, sorted=spare, places=places, shift=shift, tiles=tiles)
        keys, spare = spare, keys
    return keys


if __name__ == "__main__":
    numbers = np.random.default_rng(1).integers(0, 2**32, 1_000_000, np.uint32)
    result = radix_sort(numbers)
    assert np.array_equal(result, np.sort(numbers))
    print(f"sorted {len(result):,} numbers, from {result[0]} to {result[-1]}")

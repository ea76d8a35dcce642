"""Paths are processed in tiles of a fixed size."""

LANES = 64
"""Paths in a tile. Fixed, so that sums run in one order whatever the thread count."""


SUM_LANES = 16
"""Partial sums that the CPU keeps for a gradient's entry: one cache line of float32."""


def tiles_for(paths: int) -> int:
    """How many tiles hold this many paths."""
    return -(-paths // LANES)

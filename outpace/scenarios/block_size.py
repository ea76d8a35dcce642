"""A block size estimated from the data."""

import numpy as np

from outpace.arrays import Floats
from outpace.data.sharing import shared

_MOST_COLUMNS = 32


@shared
def estimate_block_size(returns: Floats) -> float:
    """The Politis-White length of each column, averaged with weights in proportion to variance.

    A plain mean would be ruled by bills, which are very persistent and carry almost no risk.
    A wide table is represented by columns spread evenly over the range of its variances.
    """
    from arch.bootstrap import optimal_block_length  # A second to import.

    variances = returns.var(axis=0)
    moving = [
        column for column in np.argsort(variances, kind="stable") if variances[column] > 1e-20
    ]
    if not moving:
        return 1.0
    chosen = moving[:: -(-len(moving) // _MOST_COLUMNS)]
    with np.errstate(divide="ignore", invalid="ignore"):
        lengths = (
            optimal_block_length(returns[:, chosen].astype(np.float64))["stationary"]
            .fillna(1)
            .to_numpy()
        )
    return round(max(float(np.average(lengths, weights=variances[chosen])), 1.0), 1)

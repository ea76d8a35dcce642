"""The compiled wealth step and its adjoint, from one source for the CPU and the GPU.

- The types: `layout`, `lanes`, `rows` and `records`, with loops over them in `vectors` and
  `matrices`.
- The model: `layers`, `heads`, `limits` and `decision` choose the weights, `money` and `misses`
  keep the accounts, `step` puts them in order, and `horizon` repeats it.
- Running it: `arguments` packs a network, and `tiles` holds the program, which `launch` hands to
  `cpu` or `cuda`.
- The ways in: `passes` and `autograd` take `paths` to `traces`, with torch; without it,
  `allocation` for single decisions and `ledger` for backtests.
"""

import os

# By default an idle OpenMP thread spins for milliseconds. Beside another busy process, it then
# keeps the core from the very thread that it waits for. This count, about 0.05 ms, still bridges
# the gap between two launches in a row. OpenMP reads it once, when torch loads it.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")

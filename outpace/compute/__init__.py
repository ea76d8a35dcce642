"""Compiles and launches kernels on the CPU and the GPU, from one source. It knows no finance."""

import os

# By default an idle OpenMP thread spins for milliseconds. Beside another busy process, it then
# keeps the core from the very thread that it waits for. This count, about 0.05 ms, still bridges
# the gap between two launches in a row. OpenMP reads it once, when torch loads it.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")

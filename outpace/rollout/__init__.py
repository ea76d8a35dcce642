"""The compiled wealth step and its adjoint, from one source for the CPU and the GPU.

- The types: `layout`, `lanes`, `rows` and `records`, with loops over them in `vectors` and
  `matrices`.
- The model: `layers`, `heads`, `limits` and `decision` choose the weights, `money` and `deviations`
  keep the accounts, `step` puts them in order, and `horizon` repeats it.
- Running it: `arguments` packs a network, and `tiles` holds the program, which `launch` hands to
  `cpu` or `cuda`.
- The ways in: `passes` and `autograd` take `paths` to `traces`, with torch; without it,
  `allocation` for single decisions and `ledger` for backtests.
"""

"""The compiled wealth step and its adjoint.

`layout` describes the arrays, and `lanes`, `rows` and `records` supply the types. `layers`,
`heads`, `limits` and `decision` choose the weights, `money` does the accounting, and `step` puts
them in order. `cpu` and `launch` run it, and `autograd`, the only module here that imports torch,
differentiates it. `ledger` runs the same accounting on given weights, for backtests.
"""

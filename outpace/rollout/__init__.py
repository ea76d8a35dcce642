"""The compiled wealth step and its adjoint, from one source for the CPU and the GPU.

- What the kernel is handed: `layout`, `calendar`, `records` and `arguments`.
- The model: `layers`, `heads`, `limits`, `bands` and `decision` choose the weights; `cash_flow`,
  `money`, `deviations` and `turnover` keep the accounts; `step` puts them in order, and `horizon`
  repeats it.
- The ways in: `passes` and `autograd` launch `program` with torch, and give `traces`. Without
  torch, `allocation` makes single decisions and `ledger` keeps a backtest's accounts.
"""

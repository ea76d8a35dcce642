"""Backtests: strategies that are only ever handed the past, on the wealth step of training."""

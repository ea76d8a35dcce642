"""Deep portfolios (Heaton, Polson and Witte 2016), and weights that can be traded.

`plan` and `policies` do not import torch.
"""

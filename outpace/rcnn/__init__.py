"""The relaxed-constraint neural network of Ni, Li and Forsyth (2024).

Numbers in docstrings refer to that paper's equations. `plan` and `policy` do not import torch.
"""

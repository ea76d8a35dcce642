"""The compiled wealth step and its adjoint.

`layout` describes the arrays, `lanes` supplies the number type, and `layers`, `heads` and `step`
are the model. `cpu` launches it, and `autograd`, the only module here that imports torch,
makes it differentiable.
"""

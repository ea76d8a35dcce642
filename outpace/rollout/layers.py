"""The feedforward network (Definition 3.1) and its adjoint.

`units` holds every layer's values, one after the other, starting with the features; `d_units`
mirrors it. Throughout the rollout, `d_x` is the derivative of the loss with respect to `x`.
"""

import math

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, exp2, maximum, minimum
from outpace.compute.matrices import add_outer_product, layer_matrix, multiply, transposed
from outpace.compute.rows import Rows, skip
from outpace.rollout.layout import GAP
from outpace.rollout.records import FlatNetwork

LOG2_E = math.log2(math.e)

# Far past where a sigmoid rounds to 0 or 1, and short of the denormal numbers, which are slow.
POWER_LIMIT = 60.0


@stage
def logistic(power: Lanes) -> Lanes:
    """1 / (1 + 2^power), which is sigmoid(x) at power = -x log2(e)."""
    return 1.0 / (1.0 + exp2(minimum(maximum(power, -POWER_LIMIT), POWER_LIMIT)))


@stage
def tanh(value: Lanes) -> Lanes:
    """2 sigmoid(2x) - 1: the paper's hidden unit, centred because it then trains faster."""
    return 2.0 * logistic(value * (-2.0 * LOG2_E)) - 1.0


@stage
def feed_forward(network: FlatNetwork, units: Rows, hidden_known: bool) -> None:
    """Equation 3.3. The last layer is linear."""
    parameters, sizes = network.parameters, network.sizes
    for layer in range(network.depth):
        width, height, hidden = sizes[layer], sizes[layer + 1], layer < network.depth - 1
        outputs = skip(units, width)
        if not (hidden and hidden_known):
            multiply(layer_matrix(parameters, height, width), units, outputs)
            for output in range(height if hidden else 0):
                outputs[output] = tanh(outputs[output])
        parameters, units = skip(parameters, height * (width + 1)), outputs


@stage
def feed_forward_adjoint(
    network: FlatNetwork, d_parameters: Rows, units: Rows, d_units: Rows
) -> None:
    """Takes the outputs' rows of `d_units` back to the features', and adds to `d_parameters`.

    Of the features, only the gap depends on the policy and needs a derivative.
    """
    sizes, entry, unit = network.sizes, 0, 0
    for layer in range(network.depth):
        entry += sizes[layer + 1] * (sizes[layer] + 1)
        unit += sizes[layer]
    for layer in range(network.depth - 1, -1, -1):
        width, height = sizes[layer], sizes[layer + 1]
        entry -= height * (width + 1)
        unit -= width
        inputs, d_inputs = skip(units, unit), skip(d_units, unit)
        d_outputs = skip(d_inputs, width)
        first = 0 if layer else GAP
        stop = width if layer else GAP + 1
        matrix = layer_matrix(skip(network.parameters, entry), height, width)
        multiply(transposed(matrix, first, stop), d_outputs, skip(d_inputs, first))
        add_outer_product(layer_matrix(skip(d_parameters, entry), height, width), d_outputs, inputs)
        if layer:
            for index in range(width):
                d_inputs[index] *= 1.0 - inputs[index] * inputs[index]

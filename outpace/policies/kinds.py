"""Every kind of policy that a job can leave behind."""

from collections.abc import Callable

from outpace.errors import InvalidDataError
from outpace.policies.constant import ConstantPolicy
from outpace.policies.file import Tensors, unpack
from outpace.policies.payoff import PayoffMap
from outpace.policies.protocols import Policy
from outpace.policies.rcnn import RcnnPolicy

_LOADERS: dict[str, Callable[[object, Tensors], Policy]] = {
    "rcnn": RcnnPolicy.restore,
    "constant": ConstantPolicy.restore,
    "payoff": PayoffMap.restore,
}


def load_policy(content: bytes) -> Policy:
    """Loads a policy from the bytes of `policy.to_bytes()` or `GET /policies/{id}/weights`."""
    terms, tensors = unpack(content)
    if terms["kind"] not in _LOADERS:
        raise InvalidDataError(f"A {terms['kind']!r} policy needs a newer Outpace.")
    return _LOADERS[terms["kind"]](terms, tensors)

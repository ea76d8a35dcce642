"""Every kind of policy that a job can leave behind."""

from outpace.errors import InvalidDataError
from outpace.policies.constant import ConstantPolicy
from outpace.policies.file import unpack
from outpace.policies.payoff import PayoffMap
from outpace.policies.rcnn import RcnnPolicy

Policy = RcnnPolicy | ConstantPolicy | PayoffMap

_KINDS: dict[str, type[Policy]] = {
    "rcnn": RcnnPolicy,
    "constant": ConstantPolicy,
    "payoff": PayoffMap,
}


def load_policy(content: bytes) -> Policy:
    """From the bytes of `policy.to_bytes()` or `GET /policies/{id}/weights`."""
    terms, tensors = unpack(content)
    if terms["kind"] not in _KINDS:
        raise InvalidDataError(f"A {terms['kind']!r} policy needs a newer Outpace.")
    return _KINDS[terms["kind"]].restore(terms, tensors)

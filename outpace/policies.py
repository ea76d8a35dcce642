"""Every kind of policy that a job can leave behind."""

from outpace.deep.policies import ConstantPolicy, PayoffMap
from outpace.errors import InvalidDataError
from outpace.policy_file import unpack
from outpace.rcnn.policy import RcnnPolicy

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

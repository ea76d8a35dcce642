"""Keeps web pages away from a service on loopback.

A browser will send requests to it for any site, and a site that points its own name at 127.0.0.1
could read the answers. Both show in the Host and Origin headers.
"""

from ipaddress import ip_address

from fastapi import Request
from starlette.exceptions import HTTPException


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


async def refuse_other_sites(request: Request) -> None:
    own = f"{request.url.scheme}://{request.url.netloc}"
    if not is_loopback(request.url.hostname or "") or request.headers.get("origin", own) != own:
        raise HTTPException(403, "This service answers only at localhost, and not to other sites.")

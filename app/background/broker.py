"""Celery on Redis, which carries wake-ups and nothing else."""

import ssl
from urllib.parse import urlsplit

from celery import Celery

from app.store.queue import CPU_QUEUE

WAKE_TASK = "outpace.wake"
_VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


def make_celery(url: str, **transport_options: float) -> Celery:
    """The Celery app of an API or a worker. A job's safety rests on its lease, not on redelivery.

    There is no limit on unacknowledged messages, since acks that fail would use one up and leave
    the worker deaf. A worker still takes only one message at a time, because its pool is `solo`.

    With `rediss://`, the server's certificate and name are verified. Options such as
    `?ssl_ca_certs=` in the URL take the place of `broker_use_ssl`, and redis-py then verifies too.
    """
    celery = Celery("outpace", broker=url, set_as_current=False)
    celery.conf.update(
        task_default_queue=CPU_QUEUE,
        task_acks_late=False,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=0,
        worker_hijack_root_logger=False,
        broker_use_ssl=_VERIFIED if urlsplit(url).scheme == "rediss" else None,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_connect_timeout": 2,
            "global_keyprefix": "outpace:",
            **transport_options,
        },
    )
    return celery

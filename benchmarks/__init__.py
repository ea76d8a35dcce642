"""Speed, memory and accuracy, each measured against a peer in the same run."""

import outpace.rollout  # noqa: F401  Before torch, so that threads wait as in a worker.

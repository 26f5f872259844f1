"""Reading `TF_CONFIG`, before TensorFlow fails or waits for ever on a faulty one."""

import json
import os
import re

from kdc.errors import KdcError

_JOBS = ("chief", "worker")
_EXAMPLE = '{"cluster": {"worker": ["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}'


def count_workers() -> int:
    """How many workers `TF_CONFIG` names, the chief included. Without it, there is one."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG", "").strip() or "{}")
    except ValueError as error:
        raise _fault(f"it is not JSON ({error})") from None
    if not isinstance(config, dict):
        raise _fault("it is not a JSON object")
    if config == {}:
        return 1
    addresses = _addresses(config.get("cluster"))
    _check_task(config.get("task"), config["cluster"])
    return len(addresses)


def _addresses(cluster: object) -> list[str]:
    if not (isinstance(cluster, dict) and cluster):
        raise _fault("it has no `cluster`")
    for job, members in cluster.items():
        if job not in _JOBS:
            raise _fault(f"kdc runs `chief` and `worker` tasks, and no {job!r}")
        if not (isinstance(members, list) and members):
            raise _fault(f"`{job}` must be a list of addresses, not {members!r}")
    if len(cluster.get("chief", ())) > 1:
        raise _fault("there can be only one `chief`")
    addresses = [address for members in cluster.values() for address in members]
    for address in addresses:
        found = isinstance(address, str) and re.fullmatch(r"[^\s/]+:([0-9]{1,5})", address)
        if not (found and 0 < int(found[1]) < 2**16):
            raise _fault(f"an address is HOST:PORT, not {address!r}")
        if addresses.count(address) > 1:
            raise _fault(f"two tasks have the address {address!r}")
    return addresses


def _check_task(task: object, cluster: dict[str, list[str]]) -> None:
    if not (isinstance(task, dict) and {"type", "index"} <= task.keys()):
        raise _fault("it needs a `task` with the `type` and `index` of this worker")
    tasks = [(job, str(index)) for job, members in cluster.items() for index in range(len(members))]
    if (task["type"], str(task["index"])) not in tasks:
        raise _fault(f"the cluster has no {task['type']!r} with index {task['index']!r}, counting from 0")


def _fault(problem: str) -> KdcError:
    return KdcError(f"TF_CONFIG: {problem}. Unset it to train alone, or follow {_EXAMPLE}")

"""Joining several processes into one run, each listening where the others can reach it.

Debian resolves a machine's own name to 127.0.1.1. JAX's coordinator and Gloo, which carries arrays
between CPUs, would both listen there, out of every other machine's reach.
"""

import socket
from functools import partial
from ipaddress import ip_address
from typing import Any

import jax
from jax._src import distributed, xla_bridge
from jax._src.lib import _jax
from jax.extend.backend import register_backend_factory

_WAIT_MILLISECONDS = 300_000


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """`jax.distributed.initialize`, listening no more widely than the run needs.

    Args:
        coordinator: `HOST:PORT` of process 0, or None to take all three from Slurm or the like.
        processes: How many there are.
        process_id: This one's number.
    """
    bind = coordinator and bind_address(coordinator)
    jax.distributed.initialize(coordinator, processes, process_id, coordinator_bind_address=bind)
    if jax.config.jax_cpu_collectives_implementation == "gloo":  # type: ignore[attr-defined]
        state: Any = distributed.global_state
        gloo = _jax.make_gloo_tcp_collectives(state.client, hostname=_reachable_address(state))
        register_backend_factory(
            "cpu", partial(xla_bridge.make_cpu_client, gloo), priority=0, fail_quietly=False
        )


def bind_address(coordinator: str) -> str:
    """The address given, or every interface if only other machines know where that name points."""
    host, _, port = coordinator.lower().rpartition(":")
    address = _resolve(coordinator)
    means_loopback = host.strip("[]") == address or "localhost" in host or "loopback" in host
    return f"[::]:{port}" if ip_address(address).is_loopback and not means_loopback else coordinator


def _reachable_address(state: Any) -> str:
    """This machine's address on the coordinator's network, or loopback if all the run is here."""
    state.client.key_value_set(f"cohjax/{state.process_id}", _resolve(state.coordinator_address))
    for process in range(state.num_processes):
        address = state.client.blocking_key_value_get(f"cohjax/{process}", _WAIT_MILLISECONDS)
        if not ip_address(address).is_loopback:
            break
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((address, 1))  # This sends nothing, and only chooses the route.
        return probe.getsockname()[0]


def _resolve(coordinator: str) -> str:
    """The coordinator's IP address as this machine sees it, in IPv4 if it has both kinds."""
    return str(min(socket.getaddrinfo(coordinator.rpartition(":")[0].strip("[]"), None))[4][0])

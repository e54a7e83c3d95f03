"""Where joined processes listen. Two network namespaces stand for two Debian machines."""

import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ISOLATED = ["unshare", "--map-root-user", "--net", "--mount", "--uts", "--pid", "--kill-child"]
# All of this is private to the namespaces, and goes with them.
NETWORK = """
set -e
mount -t tmpfs none /run
ip link set lo up
ip netns add other
ip link add eth0 type veth peer name eth0 netns other
ip address add 192.0.2.1/24 dev eth0
ip link set eth0 up
ip -n other address add 192.0.2.2/24 dev eth0
ip -n other link set eth0 up
ip -n other link set lo up
"""
# Debian resolves a machine's own name to loopback.
DEBIAN = ("127.0.1.1 node0\n192.0.2.2 node1\n", "192.0.2.1 node0\n127.0.1.1 node1\n")


def run(folder, coordinator, hosts, elsewhere):
    """Run this file as two processes, the second on the other machine if `elsewhere`."""
    try:
        subprocess.run([*ISOLATED, "sh", "-c", NETWORK], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("network namespaces cannot be made here")
    script = NETWORK
    for number, names in enumerate(hosts):
        (folder / f"hosts{number}").write_text(f"127.0.0.1 localhost\n{names}")
        python = shlex.join([sys.executable, __file__, coordinator, str(number)])
        line = f"hostname node{number * elsewhere} && mount --bind hosts{number} /etc/hosts && "
        enter = "nsenter --net=/run/netns/other " * (number * elsewhere)
        script += f"{enter}unshare --mount --uts sh -c {shlex.quote(line + python)} &\n"
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    done = subprocess.run(
        [*ISOLATED, "sh", "-c", script + "wait"],
        cwd=folder,
        env=environment | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [result["squares"] for result in results] == [[0, 1, 4]] * 2, done.stderr
    return {address for result in results for address in result["listening"]}


def test_two_machines_join_by_a_name_that_is_loopback_on_its_own_machine(tmp_path):
    assert {"192.0.2.1", "192.0.2.2"} <= run(tmp_path, "node0:8476", DEBIAN, elsewhere=True)


def test_a_run_on_loopback_listens_only_there(tmp_path):
    listening = run(tmp_path, "localhost:8476", ["192.0.2.1 node0\n"] * 2, elsewhere=False)
    assert "127.0.0.1" in listening
    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@pytest.mark.parametrize(
    ("host", "address", "bound"),
    [
        ("127.0.0.1", "127.0.0.1", "127.0.0.1"),
        ("[::1]", "::1", "[::1]"),
        ("Localhost", "127.0.0.1", "Localhost"),
        ("node0", "192.0.2.1", "node0"),
        ("node0", "127.0.1.1", "[::]"),
    ],
)
def test_only_a_name_that_hides_the_address_opens_every_interface(
    host, address, bound, monkeypatch
):
    from cohjax.numerics.cluster import bind_address

    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", (address, 0))])
    assert bind_address(f"{host}:8476") == f"{bound}:8476"


def listening_addresses():
    for name, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        table = Path("/proc/net", name)
        for line in table.read_text().splitlines()[1:] if table.exists() else ():
            _, local, _, state, *_ = line.split()
            if state == "0A":
                words = [local[at : at + 8] for at in range(0, local.index(":"), 8)]
                packed = b"".join(int(word, 16).to_bytes(4, sys.byteorder) for word in words)
                yield socket.inet_ntop(family, packed)


if __name__ == "__main__":
    import numpy as np

    from cohjax.cli.runtime import Cluster
    from cohjax.numerics.devices import in_processes

    with Cluster(sys.argv[1], 2, int(sys.argv[2])).joined():
        squares = [int(each) for (each,) in in_processes(lambda n, _: [np.array(n * n)], range(3))]
        print(json.dumps({"squares": squares, "listening": list(listening_addresses())}))

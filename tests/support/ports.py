"""Ports for servers that must be told theirs before they start."""

import socket
from contextlib import ExitStack, suppress

# Below the ports that the system hands out, so no client and no server on port 0 takes one.
_PORTS = range(20000, 32768, 2)
_claims = ExitStack()


def reserve_port():
    """A free port that no other test process is given, however late its server starts.

    The claim is a socket on the next port up, which the system frees when this process ends.
    """
    for port in _PORTS:
        with suppress(OSError), ExitStack() as claim, socket.socket() as probe:
            claim.enter_context(socket.socket()).bind(("127.0.0.1", port + 1))
            probe.bind(("127.0.0.1", port))
            _claims.push(claim.pop_all())
            return port
    raise RuntimeError(f"no port is free from {_PORTS.start} to {_PORTS.stop}")

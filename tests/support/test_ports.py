import socket
import subprocess
import sys
from pathlib import Path

from tests.support.ports import reserve_port

ANOTHER = [sys.executable, "-c", "from tests.support.ports import *; print(reserve_port())"]


def reserved_by_another_process():
    return int(subprocess.check_output(ANOTHER, cwd=Path(__file__).parents[2]))


def test_a_port_is_given_once_though_no_server_has_taken_it_yet():
    assert len({reserve_port(), reserve_port(), reserved_by_another_process()}) == 3


def test_a_server_can_take_its_port_and_take_it_again():
    port = reserve_port()
    for _ in range(2):
        with socket.create_server(("127.0.0.1", port)), socket.socket() as client:
            assert client.connect_ex(("127.0.0.1", port)) == 0

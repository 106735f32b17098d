"""Python's frames under the guest's kernel and the installed unit's sandboxing."""

import pytest

PROGRAM = """
import time
def hot():
    for _ in range(20000): pass
def serve():
    while True: hot(); time.sleep(0.005)
serve()
"""


def test_python_frames_are_read_in_a_unit(guest):
    try:
        guest.sh(f"systemd-run --unit snake python3 -ISc '{PROGRAM}'")
        guest.ctl("enable", "snake")
        guest.wait_for_frame("snake", "<module>;serve;hot")
    finally:
        guest.sh("systemctl stop snake")


@pytest.mark.matrix
def test_a_sandboxed_service_has_the_source_text_that_its_user_may_read(guest):
    """Neither profd's mount namespace nor the service's makes that a container."""
    try:
        guest.sh(
            f"echo '{PROGRAM}' >/opt/snake.py; chown daemon /opt/snake.py; chmod 600 /opt/snake.py;"
            "systemd-run --unit snake --uid daemon -p ProtectSystem=strict -p PrivateTmp=yes"
            " python3 -IS /opt/snake.py"
        )
        guest.ctl("enable", "snake")
        guest.wait_for_frame("snake", "<module>;serve;hot")
        assert "range(20000)" in guest.ctl("lines", "snake", "--python-only").stdout
        guest.sh("chown root /opt/snake.py")
        assert "not known to have access" in guest.ctl("lines", "snake", "--python-only").stdout
    finally:
        guest.sh("systemctl stop snake; rm /opt/snake.py")

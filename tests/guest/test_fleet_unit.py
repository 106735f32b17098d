"""profd-fleet.service, as the manual sets it up. The guest has no ClickHouse, so a stand-in takes
the rows; tests/system/fleet has the real one."""

import base64

from harness.waiting import wait_until

CREDENTIALS = "writer:not-to-be-logged"
STAND_IN = """
import socket, struct, zlib
server = socket.create_server(("127.0.0.1", 8123))
while True:
    with server.accept()[0] as peer, peer.makefile("rb") as stream:
        head = b"".join(iter(lambda: stream.readline().rstrip(b"\\r\\n") + b"\\n", b"\\n"))
        body = stream.read(int(head.split(b"Content-Length: ")[1].split()[0]))
        with open("/run/requests", "ab") as log:
            log.write(head + (zlib.decompress(body, 31) if b"gzip" in head else body))
        about = struct.pack("<QQB", 1, 0, 0) * body.endswith(b"FROM about")
        n_tables = struct.pack("<Q", 1) * (b"FROM system.tables" in body)
        peer.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + about + n_tables)
"""


def test_the_unit_pushes_without_privilege_with_or_without_a_credential(guest):
    def has_arrived(text):
        return guest.sh(f"grep -q '{text}' /run/requests", status=None).returncode == 0

    try:
        guest.sh(f"cat >/run/stand-in.py <<'END'{STAND_IN}END")
        guest.sh(
            """
            systemd-run --unit stand-in python3 /run/stand-in.py
            echo 'fleet: {push_interval: 1s, clickhouse: {url: "http://127.0.0.1:8123"}}' \\
                >>/etc/profd/profd.yaml
            systemctl reload profd
            systemctl start myservice profd-fleet
            profctl enable myservice
            """
        )
        wait_until(lambda: has_arrived("myservice_hot"), "named frames", 120)
        assert not has_arrived("Authorization")

        guest.sh(
            f"""
            (umask 077; mkdir -p /etc/credstore; echo {CREDENTIALS} >/etc/credstore/clickhouse)
            systemctl restart profd profd-fleet
            """
        )
        basic = base64.b64encode(CREDENTIALS.encode()).decode()
        wait_until(lambda: has_arrived(f"Authorization: Basic {basic}"), "the credential", 120)
        pid = guest.unit_property("profd-fleet", "MainPID")
        status = guest.sh(f"cat /proc/{pid}/status").stdout
        assert "Uid:\t0\t" not in status and "CapBnd:\t0000000000000000" in status
        assert "the last push was" in guest.ctl("status").stdout
    finally:
        journal = guest.sh(
            """
            systemctl stop profd-fleet stand-in || true
            rm -f /etc/credstore/clickhouse
            journalctl -u profd-fleet -u stand-in
            """
        ).stdout
        print(journal)
    assert "Sending /var/lib/profd" in journal and "not-to-be-logged" not in journal

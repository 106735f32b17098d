"""profd-serve.service, as the manual sets it up."""

import pytest

from harness.waiting import wait_until

DROP_IN = "/run/systemd/system/profd-serve.service.d"
TOKEN = "0123456789abcdef"


def get_metrics(guest, token):
    request = (
        f"GET /metrics HTTP/1.0\\r\\nHost: localhost\\r\\nAuthorization: Bearer {token}\\r\\n\\r\\n"
    )
    script = f"(exec 3<>/dev/tcp/127.0.0.1/6071; printf '{request}' >&3; cat <&3)"
    return guest.sh(script, status=None).stdout


def test_the_unit_serves_without_privilege_and_takes_a_credential(guest):
    try:
        guest.sh(
            f"""
            mkdir {DROP_IN}
            (umask 077; echo {TOKEN} >/run/serve-token)
            printf '%s\\n' '[Service]' 'Environment="OPTIONS=--listen 6071"' \\
                LoadCredential=serve-token:/run/serve-token >{DROP_IN}/token.conf
            systemctl start profd-serve
            """
        )
        assert "\nprofd_enabled 1\n" in wait_until(lambda: get_metrics(guest, TOKEN), "an answer")
        assert " 401 " in get_metrics(guest, "wrong")
        status = guest.sh(
            f"cat /proc/{guest.unit_property('profd-serve', 'MainPID')}/status"
        ).stdout
        assert "Uid:\t0\t" not in status and "CapBnd:\t0000000000000000" in status
    finally:
        print(
            guest.sh(
                f"systemctl stop profd-serve; rm -r {DROP_IN}; journalctl -t profd-serve"
            ).stdout
        )


@pytest.mark.matrix
def test_the_unit_answers_root_and_the_group_and_no_other_user(guest):
    def status_for(user):
        script = (
            "exec 3<>/dev/tcp/127.0.0.1/6070;"
            'printf "GET /metrics HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n" >&3; head -1 <&3'
        )
        ids = f"--reuid {user} --regid nogroup --clear-groups"
        return guest.sh(f"setpriv {ids} bash -c '{script}'", status=None).stdout

    try:
        guest.sh("systemctl start profd-serve")
        assert " 200 " in wait_until(lambda: status_for("root"), "an answer")
        assert " 403 " in status_for("daemon")
        guest.sh("usermod -aG profd daemon")
        assert " 200 " in status_for("daemon")
        assert " 403 " in status_for("nobody")
    finally:
        guest.sh("systemctl stop profd-serve; gpasswd -d daemon profd", status=None)

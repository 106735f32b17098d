"""Suggested commands, for services whose names mean something to a shell or as a glob."""

import shlex

import pytest

from harness.history import History, labels_of
from harness.profctl import profctl

SHELL = "a;b $(c)"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Each service has 100 samples."""
    h = History("host")
    threads = [h.thread("t", labels_of(service=s)) for s in ("web", "w*", "-rf", "=ls", SHELL)]
    for _ in range(10):
        h.slot()
        for thread in threads:
            h.samples(h.stack("main"), range(0, 100, 10), thread)
    return h.write(tmp_path_factory.mktemp("suggestions") / "host.profd")


def saved(host, folder, service):
    profctl("--dir", host, "save", "-o", folder / "one.profd", "--", service)
    return folder / "one.profd"


def suggested(path, service):
    return profctl("--dir", path, "services", "--", service).stdout.splitlines()[-1]


@pytest.mark.parametrize("service", ["w*", "-rf", SHELL])
def test_a_command_for_a_service_reports_on_that_one_alone(host, folder, service):
    for path in (host, saved(host, folder, service)):
        assert "\n100 samples" in profctl(*shlex.split(suggested(path, service))[1:]).stdout


def test_a_name_that_zsh_would_expand_is_quoted(host):
    assert "--service '=ls'" in suggested(host, "=ls")


@pytest.mark.parametrize("command", ["waits", "explain", "calls"])
def test_advice_on_a_saved_service_does_not_put_its_name_in_a_command(host, folder, command):
    done = profctl("--dir", saved(host, folder, SHELL), command, status=None)
    advice = (done.stdout + done.stderr).partition(": profctl ")[2]
    assert advice.split()[1] == "NAME"


def test_a_calm_host_says_that_a_service_can_be_judged_alone(host):
    assert "profctl explain SERVICE" in profctl("--dir", host, "explain").stdout
    assert "SERVICE" not in profctl("--dir", host, "explain", "web").stdout

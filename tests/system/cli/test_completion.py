"""Tab in bash and zsh, with the scripts as they are installed."""

import re
import tempfile
from pathlib import Path

import pytest

from harness import BUILD
from harness.daemon import Daemon
from harness.outside.shells import Shell
from harness.profctl import run
from harness.results.manual import defined_commands

TARGETS = ("checkout", "db:main", "db:spare", "worker@1")
SYSTEMCTL = "#!/bin/sh\necho 'mailer.service loaded active running Sends mail'\n"


@pytest.fixture(scope="module")
def host():
    """A folder with profd installed and running, and some files to be completed."""
    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        home = Path(name)
        run("cmake", "--install", BUILD, "--prefix", home / "prefix")
        for path in ("old copy/profile-archived", "saved/profile-kept", "bin"):
            (home / path).mkdir(parents=True)
        (home / "saved/profile-$(hostile)").mkdir()
        (home / "incident.profd").touch()
        (home / "bin/systemctl").write_text(SYSTEMCTL)
        (home / "bin/systemctl").chmod(0o755)
        for runtime, name in [("docker", "shop-web-1"), ("podman", "wiki")]:
            (home / "bin" / runtime).write_text(f"#!/bin/sh\necho {name}\n")
            (home / "bin" / runtime).chmod(0o755)
        targets = {name: {"comm": "absent", "enable_profiler": False} for name in TARGETS}
        daemon = Daemon(home).start(targets=targets)
        yield daemon
        daemon.stop()


@pytest.fixture(scope="module", params=["bash", "zsh"])
def shell(request, host):
    home = host.root.parent
    with Shell(request.param, home / "prefix", home, PROFD_SOCKET=str(host.socket)) as shell:
        yield shell


@pytest.mark.parametrize(
    "typed, added",
    [
        ("time", "line"),
        ("help hot", "path"),
        ("fle", "et"),
        ("fleet pu", "sh"),
        ("fleet push --on", "ce"),
        ("dump --credentials inc", "ident.profd"),
        ("dump ch", "eckout"),
        ("dump --last 5m ch", "eckout"),
        ("disable db:s", "pare"),
        ("status wo", "rker@1"),
        ("status worker@", "1"),
        ("enable mai", "ler"),
        ("enable app --unit mai", "ler"),
        ("enable app --container sh", "op-web-1"),
        ("enable app --container wi", "ki"),
        ("dump mai", ""),
        ("dump checkout ch", ""),
        ("dump --focus ch", ""),
        ("dump checkout --no-k", "ernel"),
        ("status --no-k", ""),
        ("dump --format spe", "edscope"),
        ("dump --format=spe", "edscope"),
        ("lines --format spe", ""),
        ("dump --by=host ch", "eckout"),
        ("dump --dir inc", "ident.profd"),
        ("dump --dir=inc", "ident.profd"),
        ("dump -o inc", "ident.profd"),
        ("--dir ~/saved dump ", "kept"),
        ("--dir saved/profile-kept/ dump ", "kept"),
        ("dump --dir 'old copy' ", "archived"),
        ("--socket absent.sock dump ch", ""),
        ("record --format=svg -- profctl time", "line"),
        ("record -- cat inc", "ident.profd"),
    ],
)
def test_tab_completes(shell, typed, added):
    line, shown = shell.tab(f"profctl {typed}")
    assert line == f"profctl {typed}{added}"
    assert "profctl:" not in shown


def test_tab_lists_every_command_and_every_target(shell):
    def listed(typed):
        return set(re.findall(r"[\w:@-]+", shell.tab(typed)[1]))

    assert listed("profctl ") >= {command.split()[0] for command in defined_commands()}
    assert listed("profctl timeline ") >= set(TARGETS)

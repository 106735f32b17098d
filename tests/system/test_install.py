"""`cmake --install`, into scratch folders. The guest's tests run what it installs."""

import os

import pytest

from harness import BUILD, SOURCE
from harness.profctl import run
from harness.workloads import build_workload


def install(prefix, destdir=""):
    run("cmake", "--install", BUILD, "--prefix", prefix, env={**os.environ, "DESTDIR": destdir})


@pytest.mark.unprivileged
def test_the_units_name_the_files_of_their_prefix(folder):
    install(folder)
    service = (folder / "lib/systemd/system/profd.service").read_text()
    assert f"ExecStart={folder}/bin/profd --config {folder}/etc/profd/profd.yaml\n" in service
    sysusers = folder / "lib/sysusers.d/profd.conf"
    assert f" {sysusers}\n" in (folder / "lib/systemd/system/profd.socket").read_text()
    assert sysusers.exists()
    run(folder / "bin/profd", "--config", folder / "etc/profd/profd.yaml", "--check")


@pytest.mark.unprivileged
@pytest.mark.parametrize("prefix", ["/usr", "/usr/local"])
def test_a_system_install_puts_settings_in_etc_and_never_overwrites_them(folder, prefix):
    settings = folder / "etc/profd/profd.yaml"
    install(prefix, folder)
    assert settings.read_text() == (SOURCE / "config/profd.yaml").read_text()
    settings.write_text("frequency: 49\n")
    install(prefix, folder)
    assert settings.read_text() == "frequency: 49\n"


def test_installed_programs_find_their_helpers(folder):
    install(folder)
    done = run(
        folder / "bin/profctl", "record", "--format", "folded", "--", build_workload("busy"), 0.2
    )
    assert "main;serve;hot" in done.stdout

"""`cmake --install`, into scratch folders. The guest's tests run the same files, as a package."""

import os
import re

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
def test_an_odd_prefix_is_quoted_in_the_units(folder):
    install("/opt/my 5%n", folder)
    service = (folder / "opt/my 5%n/lib/systemd/system/profd.service").read_text()
    assert 'ExecStart="/opt/my 5%%n/bin/profd" --config "/opt/my 5%%n/etc/profd/' in service


@pytest.mark.unprivileged
@pytest.mark.parametrize("prefix", ["/usr", "/usr/local"])
def test_a_system_install_puts_settings_in_etc_and_never_overwrites_them(folder, prefix):
    settings = folder / "etc/profd/profd.yaml"
    install(prefix, folder)
    assert settings.read_text() == (SOURCE / "config/profd.yaml").read_text()
    settings.write_text("frequency: 49\n")
    install(prefix, folder)
    assert settings.read_text() == "frequency: 49\n"


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "name, page", [("profctl", "commands"), ("profd.yaml", "settings"), ("profd", "daemon")]
)
def test_a_man_page_has_all_the_words_of_its_page_in_the_manual(folder, name, page):
    install(folder)
    env = {"PATH": os.defpath, "LANG": "C.UTF-8", "MANWIDTH": "2000"}
    shown = run("man", "--warnings", "-M", folder / "share/man", name, env=env)
    assert shown.stderr == ""
    assert re.search(rf"^NAME\n +{name} . \w", shown.stdout, re.MULTILINE)

    # Neither a table's head nor a link's anchor is shown.
    source = (folder / f"share/doc/profd/{page}.md").read_text()
    text = re.sub(r"(?m)^\|.*\n\|[-|]*$|#[\w-]+\)|^```.*", "", source)
    words = set(re.findall(r"[\w-]+", text.lower())) - {"-"}
    assert words - set(re.findall(r"[\w-]+", shown.stdout.lower())) == set()


@pytest.mark.unprivileged
@pytest.mark.parametrize("prefix", ["/usr", "/usr/local"])
def test_zsh_looks_where_the_completion_is_installed(folder, prefix):
    install(prefix, folder)
    (script,) = folder.rglob("_profctl")
    searched = run("zsh", "-fc", "print -l $fpath").stdout.split()
    assert f"/{script.parent.relative_to(folder)}" in searched


def test_installed_programs_find_their_helpers(folder):
    install(folder)
    done = run(
        folder / "bin/profctl", "record", "--format", "folded", "--", build_workload("busy"), 0.2
    )
    assert "main;serve;hot" in done.stdout

"""PHP's servers, its opcache and its JIT."""

import json
import re
import urllib.request
from contextlib import closing
from pathlib import Path

import pytest

from bench.stock_programs import free_port, wait_for_port
from harness.fpm import fastcgi, fpm_command
from harness.interpreters import Interpreter, Kinds, each_version
from harness.profctl import run
from harness.results.stacks import wait_for_later_slot
from harness.results.walkers import walkers_of
from harness.waiting import wait_until

PAGE = """<?php
class Page{0} {{ static function outer{0}() {{ return inner{0}() + 1; }} }}
function inner{0}() {{ for ($i = 0, $x = 1; $i < 1500000; $i++) $x = $x * 31 & 0xffff; return $x; }}
echo Page{0}::outer{0}() > 0 ? "served" : "";
if (function_exists('opcache_reset')) opcache_reset();
"""
JIT = ["opcache.enable_cli=1", "opcache.jit_buffer_size=16M", "opcache.file_update_protection=0"]


def write_page(folder, n):
    """All pages have one shape, so each gets the addresses of the one before."""
    (page := folder / f"page{n}.php").write_text(PAGE.format(n))
    return page


def serve_pages(profd, pid, request):
    """Returns the stacks of 20 pages. `request` gives the answer for a page's number."""
    profd.ctl("enable", "app", "--pid", pid, "--frequency", 1999)

    def is_known():
        assert "served" in request(99)
        wait_for_later_slot(profd, "app")
        return profd.folded("app").count("inner99") and walkers_of(profd)

    wait_until(is_known, "the first frames")
    slots = f"{wait_for_later_slot(profd, 'app')}-"
    for n in range(10, 30):
        assert "served" in request(n)
    profd.ctl("disable", "app")
    return slots


def assert_no_name_is_stale(profd, slots):
    stacks = profd.folded("app", "--php-only", slots=slots)
    chains = [("{main}", f"Page{n}::outer{n}", f"inner{n}") for n in range(10, 30)]
    assert all(stacks.count(*chain) for chain in chains), stacks.counts
    assert sum(stacks.count(*chain) for chain in chains) == stacks.matching("inner"), stacks.counts
    assert stacks.count("[unread PHP frame]") <= stacks.total / 100, stacks.counts
    rows = profd.ctl("functions", "app", "--slots", slots, "--php-only", "--format", "json").stdout
    for row in json.loads(rows):
        if number := re.fullmatch(r"inner(\d+)", row["function"]):
            assert (Path(row["file"]).name, row["line"]) == (f"page{number[1]}.php", 3)


@pytest.mark.parametrize("max_requests", [0, 1])
@pytest.mark.parametrize("opcache", ["off", "on"])
def test_no_name_under_fpm_is_that_of_an_earlier_request(
    profd, spawn, folder, opcache, max_requests
):
    settings = [
        f"pm.max_requests = {max_requests}",
        "php_value[opcache.file_update_protection] = 0",
    ]
    server = spawn(*fpm_command(folder, *settings, f"-dopcache.enable={opcache}"))
    wait_until((folder / "fpm.sock").exists, "php-fpm to listen")
    slots = serve_pages(
        profd, server.pid, lambda n: run(*fastcgi(folder, write_page(folder, n))).stdout
    )
    assert_no_name_is_stale(profd, slots)


@pytest.mark.matrix
def test_apaches_module_is_read_and_apache_is_shown(profd, spawn, folder):
    port, modules = free_port(), Path("/usr/lib/apache2/modules")
    (folder / "apache.conf").write_text(
        f"""
        LoadModule mpm_prefork_module {modules}/mod_mpm_prefork.so
        LoadModule authz_core_module {modules}/mod_authz_core.so
        LoadModule php_module {max(modules.glob("libphp*.so"))}
        Listen 127.0.0.1:{port}
        ServerName localhost
        User nobody
        Group nogroup
        PidFile {folder}/apache.pid
        ErrorLog {folder}/apache.log
        DocumentRoot {folder}
        SetHandler application/x-httpd-php
        """
    )
    server = spawn("/usr/sbin/apache2", "-d", folder, "-f", folder / "apache.conf", "-DFOREGROUND")
    wait_for_port(port)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def request(n):
        with opener.open(f"http://127.0.0.1:{port}/{write_page(folder, n).name}") as answer:
            return answer.read().decode()

    slots = serve_pages(profd, server.pid, request)
    assert_no_name_is_stale(profd, slots)
    stacks = profd.folded("app", slots=slots)
    assert stacks.count("ap_run_handler", "{main}") == stacks.count("{main}") > 0, stacks


@pytest.mark.parametrize("php", each_version("php"))
def test_a_stack_is_right_or_cut_while_generators_and_fibers_switch(profd, php):
    with closing(Kinds(profd, php)) as kinds:
        kinds.start()
        kinds.run("switches", 1)
        kinds.finish()
    stacks = kinds.only()
    assert stacks.count("{main}", "switches", "passing_on", "passing", "few") > 100, stacks
    assert not stacks.matching(r"^(?!\{main}|\[)|passing;passing(;|$)"), stacks.counts
    assert stacks.count("[truncated]") < stacks.total / 5, stacks.counts


def jit_of(version):
    return [
        pytest.param(version, mode, marks=pytest.mark.matrix) for mode in ("tracing", "function")
    ]


@pytest.mark.parametrize(
    ("version", "mode"), [("path", "tracing"), jit_of("path")[1], *jit_of("8.4"), *jit_of("8.5")]
)
def test_compiled_code_has_its_frames_and_no_guessed_line(profd, version, mode):
    php = Interpreter("php", version)
    options = [f"-d{setting}" for setting in [*JIT, f"opcache.jit={mode}"]]
    options += ["-dzend_extension=opcache"] * (version == "8.4")
    with closing(Kinds(profd, php, php.program, *options)) as kinds:
        kinds.start()
        shares = kinds.run("functions", 1)
        for kind in ("lines", "callback", "generators"):
            kinds.run(kind, 0.2)
        kinds.finish()
    stacks, native = kinds.only(), kinds.folded("--native")
    assert native.share("[PHP JIT]") > 0.5 and native.whole_share() > 0.99, native
    assert not kinds.folded().matching(r"\[PHP JIT]|^(?!\[truncated]).*\[jit]")
    counts = [stacks.count("{main}", "functions", name) for name in ("first", "second", "third")]
    assert [n / sum(counts) for n in counts] == pytest.approx(shares, abs=0.03)
    assert stacks.count("callback", "usort", "{closure}", "spin") > 500
    assert stacks.count("generators", "outer", "middle", "inner", "spin") > 500
    lines = {
        r["line"]: r["self_samples"] for r in kinds.report("lines") if r["function"] == "lines"
    }
    assert lines[None] > 0.9 * sum(lines.values()), lines
    assert "Note:" not in profd.ctl("dump", kinds.name, "--slots", kinds.slots).stdout

"""Real PHP, Ruby and Perl applications under load, and their recordings beside those of Excimer and
stackprof."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.runtimes.applications import FILES
from bench.runtimes.peers import Profiles, Stacks, read_ours, record
from bench.stock_programs import Stage, browse, free_port
from harness import SOURCE
from harness.daemon import Daemon
from harness.fpm import fastcgi, fpm_command
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import Process

MEDIAWIKI = Path("/usr/share/mediawiki")
Environment = Mapping[str, str]


def mediawiki(stage: Stage, env: Environment, *settings: str) -> Process:
    """Debian's, under php-fpm with opcache. Its page is parsed for each request."""
    folder = stage.folder
    scripts = MEDIAWIKI / "maintenance"
    database = ["--dbtype", "sqlite", "--dbpath", folder, "--confpath", folder]
    run("php", scripts / "install.php", *database, "--pass", "not-a-secret", "wiki", "admin")
    with (folder / "LocalSettings.php").open("a") as file:
        file.write(f'$wgParserCacheType = CACHE_NONE; $wgCacheDirectory = "{folder}/cache";\n')
    variables = {"MW_CONFIG_FILE": f"{folder}/LocalSettings.php", "STACKS": f"{folder}/stacks"}
    env = {**os.environ, **env, **variables}
    with (SOURCE / "docs/stacks.md").open() as text:
        subprocess.run(
            ["php", scripts / "edit.php", "Stacks"], stdin=text, env=env, capture_output=True
        ).check_returncode()

    server = stage.record(*fpm_command(folder, *settings), env=env, stderr=subprocess.DEVNULL)
    wait_until((folder / "fpm.sock").exists, "php-fpm to listen")
    request = fastcgi(folder, MEDIAWIKI / "index.php", "title=Stacks")
    assert "mw-parser-output" in run(*request).stdout
    stage.start("sh", "-c", 'while "$@"; do :; done', "sh", *request, stderr=subprocess.DEVNULL)
    return server


def rails(stage: Stage, env: Environment, *options: str) -> Process:
    """Debian's, under Puma. `options` are Puma's."""
    port = free_port()
    (stage.folder / "port").write_text(str(port))
    puma = ["-e", "production", "-b", f"tcp://127.0.0.1:{port}", "-t", "3:3", *options]
    command = ["ruby", shutil.which("puma"), *puma, FILES / "shop.ru"]
    server = stage.record(*command, cwd=stage.folder, env={**os.environ, **env})
    browse(stage, port, "/orders/ada", "/orders/ada?json=1")
    assert "$48.75" in ask_rails(stage.folder, "/orders/ada")
    return server


def ask_rails(folder: Path, path: str) -> str:
    address = f"http://127.0.0.1:{(folder / 'port').read_text()}{path}"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as answer:
        return str(answer.read().decode())


def manuals(stage: Stage, env: Environment) -> Process:
    return stage.record("perl", FILES / "manuals.pl", env={**os.environ, **env})


APPLICATIONS: dict[str, Callable[..., Process]] = {
    "mediawiki": mediawiki,
    "rails": rails,
    "manuals": manuals,
}


@contextmanager
def serving(name: str, folder: Path, *options: str, **env: str) -> Iterator[Process]:
    """The application is under load, and is not recorded yet."""
    with ExitStack() as exits:
        yield APPLICATIONS[name](Stage(folder, exits, lambda _: None), env, *options)


def innermost_function(names: Sequence[str]) -> tuple[str]:
    """Excimer calls the top level of a file by its path, and a closure by its place."""
    functions = [name for name in names if not name.startswith(("/", "{main}"))] or ["{main}"]
    return (re.sub(r".*\{closure.*", "{closure}", functions[-1]),)


def with_excimer(daemon: Daemon, folder: Path, n: int) -> Profiles:
    """Excimer has no internal functions, so their time goes to their callers. It charges the
    compiling of a file to the file's top level, so on both sides that goes to its caller too."""
    prepend = f"php_value[auto_prepend_file] = {FILES}/excimer.php"
    with serving("mediawiki", folder, prepend) as process:
        for _ in range(20):  # Until its caches are warm.
            run(*fastcgi(folder, MEDIAWIKI / "index.php", "title=Stacks"))
        (folder / "stacks").touch()
        record(daemon, process, n)
    theirs = Stacks()
    for line in (folder / "stacks").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        theirs[innermost_function(stack.split(";"))] += int(count)
    stacks = read_ours(daemon, lambda f: f["kind"] == "php" and bool(f["file"]), lambda _: True)[0]
    ours = Stacks()
    for names, n_samples in stacks.items():
        ours[innermost_function(names)] += n_samples
    return Profiles(ours, ours, theirs)


def stackprof_name(name: str) -> str:
    """A block's time goes to its method."""
    is_collecting = name in ("(marking)", "(sweeping)", "(garbage collection)")
    return "[garbage collection]" if is_collecting else name.rpartition(" in ")[2]


def with_stackprof(daemon: Daemon, folder: Path, n: int) -> Profiles:
    with serving("rails", folder, "-t", "1:1") as process:
        ask_rails(folder, "/stackprof/start")
        record(daemon, process, n)
        frames = json.loads(ask_rails(folder, "/stackprof/stop"))
    ours, theirs = Stacks(), Stacks()
    for name, n_samples in frames:
        theirs[(stackprof_name(name),)] += n_samples
    stacks = read_ours(daemon, lambda f: bool(f["kind"] == "ruby"), lambda _: True)[0]
    for names, n_samples in stacks.items():
        ours[(stackprof_name(names[-1]),)] += n_samples
    return Profiles(ours, ours, theirs)


PEERS = {"mediawiki": with_excimer, "rails": with_stackprof}

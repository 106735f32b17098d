"""The programs that are judged, each with its load and its references."""

import platform
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from bench import stock_programs as stock
from bench.stock_programs import LONG_S, POSTGRES, Stage, browse, free_port, wait_for_port
from harness import SOURCE, TESTS
from harness.profctl import run
from harness.waiting import wait_until
from judge.go import go_stack
from judge.managed.programs import MANAGED
from judge.native import native_stack
from judge.python import python_environment, python_stack
from judge.rehearsal import Rehearsed
from judge.trial import Program

LOADS = TESTS / "judge/loads"
MKSH, WORDS = f"/usr/lib/{platform.machine()}-linux-musl/bin/mksh", LOADS / "words.ksh"
QUIET = {"stderr": subprocess.DEVNULL}
# Runs its arguments again and again, until they fail.
AGAIN = ("sh", "-c", 'while "$@"; do :; done', "sh")
Start = Callable[[Stage], None]


def write_text(stage: Stage, n_copies: int) -> Path:
    """Some prose and code, to search and to compress."""
    files = [*sorted(SOURCE.glob("docs/*.md")), *sorted(SOURCE.glob("daemon/**/*.c"))]
    path = stage.folder / "text"
    path.write_bytes(b"".join(file.read_bytes() for file in files) * n_copies)
    return path


def command(line: str, n_copies: int = 1) -> Start:
    """Runs a command again and again, in a folder that has the file `text`."""

    def start(stage: Stage) -> None:
        write_text(stage, n_copies)
        words = (word.replace("LOADS", str(LOADS)) for word in shlex.split(line))
        stage.record(*AGAIN, *words, cwd=stage.folder, **QUIET)

    return start


def script(path: Path) -> Start:
    """The script changes the file that is its argument once it is at work."""

    def start(stage: Stage) -> None:
        (counter := stage.folder / "counter").write_bytes(bytes(8))
        stage.record(*AGAIN, sys.executable, path, counter, env=python_environment(stage.folder))
        wait_until(lambda: any(counter.read_bytes()), f"{path.name} to start")

    return start


def make_certificate(stage: Stage) -> None:
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "cert.pem.key", "-subj", "/CN=test"]
    run("openssl", "req", "-x509", *key, "-out", "cert.pem", cwd=stage.folder)


def postgres_jit(stage: Stage) -> None:
    where = stock.start_postgres(stage)
    load = ["-n", "-f", LOADS / "compiled.sql", "-T", LONG_S, "postgres"]
    stage.start(POSTGRES / "pgbench", *where, *load, **QUIET)


def gunicorn(stage: Stage) -> None:
    """A forked worker with several threads."""
    port = free_port()
    options = ["--threads", 3, "--timeout", 0, "--bind", f"127.0.0.1:{port}", "shop"]
    environment = python_environment(stage.folder)
    command = [sys.executable, "-m", "gunicorn", "--preload", *options]
    stage.record(*command, cwd=TESTS / "python", env=environment, **QUIET)
    browse(stage, port, "/")


def memcached(stage: Stage) -> None:
    port = free_port()
    stage.record("memcached", "-u", "nobody", "-l", "127.0.0.1", "-p", port, "-t", 2, "-m", 16)
    wait_for_port(port)
    stage.start(sys.executable, LOADS / "memcached_client.py", port)


def haproxy(stage: Stage) -> None:
    make_certificate(stage)
    front, back = free_port(), free_port()
    settings = (LOADS / "haproxy.cfg").read_text()
    (stage.folder / "haproxy.cfg").write_text(
        settings.format(front=front, back=back, page=SOURCE / "README.md")
    )
    stage.record("/usr/sbin/haproxy", "-db", "-f", "haproxy.cfg", cwd=stage.folder, **QUIET)
    browse(stage, front, "/", scheme="https")


def caddy(stage: Stage) -> None:
    make_certificate(stage)
    port = free_port()
    settings = (LOADS / "Caddyfile").read_text().replace("PORT", str(port))
    (stage.folder / "Caddyfile").write_text(settings.replace("DOCS", str(SOURCE / "docs")))
    environment = {"HOME": str(stage.folder), "PATH": "/usr/bin"}
    stage.record("caddy", "run", cwd=stage.folder, env=environment, **QUIET)
    browse(stage, port, "/", "/stacks.md", scheme="https")


def prometheus(stage: Stage) -> None:
    port = free_port()
    target = f"{{job_name: self, static_configs: [{{targets: ['127.0.0.1:{port}']}}]}}"
    settings = f"global: {{scrape_interval: 100ms}}\nscrape_configs: [{target}]\n"
    (stage.folder / "prometheus.yml").write_text(settings)
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    address = f"--web.listen-address=127.0.0.1:{port}"
    stage.record("prometheus", *options, address, cwd=stage.folder, **QUIET)
    query = "sum(rate(%7B__name__=%22prometheus_http_requests_total%22%7D[5s]))by(handler)"
    browse(stage, port, "/metrics", f"/api/v1/query?query={query}")


def sccache(stage: Stage) -> None:
    """The server of a compiler cache, on Tokio. The compiler that it starts is judged with it."""
    port = free_port()
    write_text(stage, 4)
    (stage.folder / "big.c").write_text('__asm__(".incbin \\"text\\"");\n')
    environment = {"HOME": str(stage.folder), "PATH": "/usr/bin", "SCCACHE_SERVER_PORT": str(port)}
    server = {**environment, "SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"}
    stage.record("sccache", cwd=stage.folder, env=server, **QUIET)
    wait_for_port(port)
    client = ["sccache", "gcc", "-c", "big.c", "-o", "big.o"]
    stage.start(*AGAIN, *client, cwd=stage.folder, env=environment, **QUIET)


def git(stage: Stage) -> None:
    steps = """rm -rf repo; git init -q repo; export GIT_DIR=repo/.git GIT_WORK_TREE="$0"
        for part in docs daemon bpf cli; do
            git add "$0/$part"; git -c user.name=a -c user.email=a@b commit -qm $part
        done
        git log -p --stat; git repack -adf; git fsck; git grep -c 'slot.*pack' HEAD"""
    stage.record(*AGAIN, "sh", "-ec", steps, SOURCE, cwd=stage.folder, **QUIET)


def musl(stage: Stage) -> None:
    program = stage.folder / "libc_calls"
    run("musl-gcc", "-O2", "-o", program, LOADS / "libc_calls.c")
    stage.record(*AGAIN, program, write_text(stage, 1))


def mksh(stage: Stage) -> None:
    """Debian's static build on musl, which is stripped and has no CFI."""
    (stage.folder / "rounds").write_text(WORDS.read_text() + "round 27\nround 97\n" * 500_000)
    stage.record(MKSH, stage.folder / "rounds")


NATIVE, GO, PYTHON = [native_stack], [go_stack], [python_stack, native_stack]
VIDEO = "ffmpeg -nostdin -f lavfi -i testsrc2=s=640x360:d=60 -vf scale=480:270,unsharp -threads 2"
PROGRAMS = {
    "postgres": Program(stock.postgres, NATIVE),
    "postgres-jit": Program(postgres_jit, NATIVE),
    "nginx": Program(stock.nginx, NATIVE),
    "redis": Program(stock.redis, NATIVE),
    "memcached": Program(memcached, NATIVE),
    "haproxy": Program(haproxy, NATIVE),
    "sqlite": Program(command("sqlite3 :memory: '.read LOADS/orders.sql'"), NATIVE),
    "git": Program(git, NATIVE),
    "clang": Program(command("clang++ -O2 -c LOADS/templates.cc -o templates.o"), NATIVE),
    "gcc": Program(command("g++ -O2 -c LOADS/templates.cc -o templates.o"), NATIVE),
    "ffmpeg-x264": Program(command(f"{VIDEO} -c:v libx264 -f null -"), NATIVE),
    "ffmpeg-vp9": Program(command(f"{VIDEO} -c:v libvpx-vp9 -cpu-used 4 -f null -"), NATIVE),
    "openssl": Program(command("sh LOADS/ciphers.sh", 8), NATIVE),
    "xz": Program(command("xz -T2 --block-size=1M -c text", 4), NATIVE),
    "zstd": Program(command("zstd -b1 -e9 -i0 text", 4), NATIVE),
    "grep-pcre2": Program(command(r"grep -cP '(\w+)\s.*\b\1\(\d' text", 8), NATIVE),
    "luajit": Program(command("luajit LOADS/rounds.lua"), NATIVE),
    "luajit-joff": Program(command("luajit -joff LOADS/rounds.lua"), NATIVE),
    "musl": Program(musl, NATIVE),
    "mksh-musl": Program(mksh, [Rehearsed(MKSH, str(WORDS))]),
    "ripgrep": Program(command(r"rg -j2 -ic '\w+_\w+\(.*\d' text text", 16), NATIVE),
    "sccache": Program(sccache, NATIVE),
    "caddy": Program(caddy, GO),
    "prometheus": Program(prometheus, GO),
    "django": Program(script(TESTS / "python/shop.py"), PYTHON),
    "gunicorn": Program(gunicorn, PYTHON),
    "numpy": Program(script(LOADS / "matrices.py"), PYTHON),
    "libsodium": Program(script(LOADS / "boxes.py"), PYTHON),
    **MANAGED,
}

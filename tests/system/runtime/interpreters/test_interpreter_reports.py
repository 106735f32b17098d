"""The reports, the exports and containers, with the frames of PHP, Ruby and Perl."""

import gzip
import json
from contextlib import closing

import pytest

from harness.interpreters import FILES, LANGUAGES, Interpreter, Kinds
from harness.profctl import profctl

pytestmark = pytest.mark.parametrize("name", LANGUAGES)


@pytest.fixture(scope="module")
def shared_profd(module_daemon):
    return module_daemon.start()


def record_release(profd, interpreter, folder, n_lines_added):
    """Runs in a container, in which the release's folder is /mnt/NAME."""
    folder.mkdir()
    script = folder / f"kinds.{interpreter.language.suffix}"
    first, rest = (FILES / script.name).read_text().split("\n", 1)
    script.write_text(first + "\n" * (1 + n_lines_added) + rest)
    inside = f'mount --bind {folder.parent} /mnt; exec "$0" /mnt/{folder.name}/{script.name}'
    container = ["unshare", "--pid", "--mount", "--fork", "sh", "-ec", inside, interpreter.program]
    with closing(Kinds(profd, interpreter, *container)) as kinds:
        kinds.start()
        kinds.run("callback", 0.2)
        kinds.finish()
    return kinds


@pytest.mark.matrix
def test_a_function_is_the_same_after_a_deploy_has_moved_it(shared_profd, folder, name):
    saved = []
    for release, n_lines_added in [("v1", 0), ("v2", 7)]:
        kinds = record_release(shared_profd, Interpreter(name), folder / release, n_lines_added)
        files = {row["file"] for row in kinds.report("functions") if row["file"]}
        assert f"/mnt/{release}/{kinds.path.name}" in files
        saved.append(folder / f"{release}.profd")
        shared_profd.ctl("dump", kinds.name, "--slots", kinds.slots, "-o", saved[-1])
    options = ["--baseline", saved[0], f"--{name}-only", "--format", "json", "--limit", "0%"]
    rows = json.loads(profctl("--dir", saved[1], "diff", *options).stdout)
    assert len([row for row in rows if [row["function"]] == kinds.frames("spin")]) == 1, rows


def test_every_export_has_the_frames(shared_profd, folder, name):
    with closing(Kinds(shared_profd, Interpreter(name))) as kinds:
        kinds.start()
        kinds.run("callback", 0.1)
        kinds.run("too_deep", 0.02)
        kinds.finish()
    (function,) = kinds.frames("callback")
    for kind in ("text", "svg", "dot", "json", "tsv", "pprof", "speedscope", "firefox"):
        path = folder / kind
        shared_profd.ctl("dump", kinds.name, "--slots", kinds.slots, "--format", kind, "-o", path)
        content = path.read_bytes()
        assert function.encode() in (gzip.decompress(content) if content[0] == 0x1F else content), (
            kind
        )
    stacks = shared_profd.folded(kinds.name)
    n_unread = stacks.count(f"[unread {kinds.language.title} frame]")
    assert shared_profd.target(kinds.name)[f"{name}_unread"] == n_unread > 0

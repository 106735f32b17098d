"""The manual against the programs: it names all that they have and nothing else; its links lead
somewhere. test_manual_examples.py runs its commands."""

import re

import pytest

from harness import BUILD, SOURCE
from harness.profctl import run
from harness.results.manual import (
    FENCED,
    FLAG,
    PAGES,
    defined_commands,
    defined_keys,
    flags_in_help,
    prose,
    spans,
)

pytestmark = pytest.mark.unprivileged
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

DOCS = SOURCE / "docs"
# Flags of other programs that a sentence names without their program.
FOREIGN_FLAGS = {
    "--cpu-prof",
    "--call-graph",
    "--interpreted-frames-native-stack",
    "--no-logfile-per-isolate",
    "--perf-basic-prof",
    "--perf-prof",
    "--use-largepages",
    "--with-tail-call-interp",
    "--with-dtrace",
}


@pytest.fixture(scope="module")
def daemon_flags():
    return flags_in_help(run(BUILD / "profd", "--help").stdout)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return defined_keys(tmp_path_factory.mktemp("keys") / "profd.yaml")


def client_flags():
    return flags_in_help("".join(defined_commands().values()))


def flags_on(page):
    return set(re.findall(FLAG, " ".join(spans(page))))


def test_every_command_and_flag_is_documented(daemon_flags):
    assert "timeline" in defined_commands() and "--follow" in client_flags()
    written = spans(DOCS / "commands.md")
    for command in defined_commands():
        assert any(re.match(rf"(profctl )?{command}( |$)", span) for span in written), command
    assert client_flags() - flags_on(DOCS / "commands.md") == set()
    assert flags_on(DOCS / "daemon.md") == daemon_flags


@each_page
def test_no_undefined_command_or_flag_is_named(page, daemon_flags):
    commands = defined_commands()
    for span in spans(page):
        words = span.removeprefix("sudo ")
        rest = words.removeprefix("profctl ")
        command = next((c for c in commands if re.match(rf"{c}( |$)", rest)), None)
        if command:
            allowed = flags_in_help(commands[command])
        elif words.startswith("profd "):
            allowed = daemon_flags
        elif rest != words:
            groups = "|".join(command.split()[0] for command in commands)
            assert re.match(rf"-|[A-Z]|({groups})$", rest), f"no such command: {span}"
            allowed = client_flags()
        elif words.startswith("-"):
            allowed = client_flags() | daemon_flags | FOREIGN_FLAGS
        else:
            continue
        assert set(re.findall(FLAG, words.partition(" -- ")[0])) <= allowed, span


def test_the_tables_of_commands_have_no_undefined_one():
    tables = re.findall(r"(?m)^\| Command .*\n((?:\|.*\n)+)", prose(DOCS / "commands.md"))
    listed = re.findall(r"(?m)^\| `([a-z]+(?: [a-z]+)?)", "".join(tables))
    assert "enable" in listed
    assert set(listed) - set(defined_commands()) == set()


def documented_keys():
    """The first column of each table of keys, under the path that its heading gives."""
    found = set()
    for part in re.split(r"(?m)^##+ ", prose(DOCS / "settings.md")):
        heading = re.match(r"`([\w.]+)`", part)
        section = heading[1].replace("targets", "targets.NAME").split(".") if heading else []
        for table in re.findall(r"(?m)^\| Key .*\n((?:\|.*\n)+)", part):
            terms = " ".join(row.split("|")[1] for row in table.splitlines())
            found |= {(*section, *key.split(".")) for key in re.findall(r"`([\w.]+)`", terms)}
    return found


def test_the_tables_of_keys_have_every_key_and_no_other(keys):
    assert {("retention", "max_age"), ("targets", "NAME", "incidents", "window")} <= keys
    # A target's own sections are described once, at the top level.
    once = {key[2:] if key[0] == "targets" and len(key) > 3 else key for key in keys}
    documented = documented_keys()
    assert documented - once == set()
    assert {key for key in once - documented if not any(d[:-1] == key for d in documented)} == set()


@each_page
def test_settings_that_are_shown_are_valid(page, folder, keys):
    for language, text in FENCED.findall(page.read_text()):
        if language == "yaml" and "scrape_configs:" not in text:
            (folder / "shown.yaml").write_text(text)
            run(BUILD / "profd", "--check", "--config", folder / "shown.yaml")
    sections = "|".join(key[0] for key in keys if len(key) > 1)
    for span in spans(page):
        if re.fullmatch(rf"({sections})(\.\w+)+", span) and not span.endswith((".c", ".h", ".md")):
            assert tuple(span.split(".")) in keys


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Those within the project, each as a file and an anchor."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, _, anchor in parts]


@each_page
def test_links_resolve(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []

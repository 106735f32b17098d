"""What the manual says, and what the programs say of themselves."""

import re
import shlex
from functools import cache
from itertools import takewhile
from pathlib import Path

from harness import BUILD, SOURCE
from harness.profctl import profctl, run

PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def prose(page: Path) -> str:
    """Without its blocks of code."""
    return re.sub(r"(?m)^    .*", "", FENCED.sub("", page.read_text()))


def spans(page: Path) -> list[str]:
    """The code within its sentences and tables."""
    found = re.findall(r"`([^`]+)`", prose(page))
    return [" ".join(span.replace("\\|", "|").split()) for span in found]


def typed_lines(text: str) -> list[list[str]]:
    """The words of each line that runs profctl or profd, up to a pipe, redirection or comment."""
    found = []
    start = r"(?m)^ *(?:\$ )?(?:sudo )?(?:build/)?((?:profctl|profd(?= -)) .*)"
    for line in re.findall(start, text.replace("\\\n", " ")):
        lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;<>")
        lexer.whitespace_split = True
        found.append(list(takewhile(lambda word: word[0] not in "|&;<>", lexer)))
    return found


def examples(page: Path) -> list[list[str]]:
    """Whole command lines: those in blocks, and those in sentences that have NAME and more."""
    text = page.read_text()
    blocks = [block for _, block in FENCED.findall(text)] + re.findall(r"(?m)^    .*", text)
    inline = [span for span in spans(page) if re.match(r"profctl \w+ NAME -", span)]
    # A synopsis has brackets, and a diagram has arrows.
    lines = typed_lines(re.sub(r"(?m)^.*-> .*", "", "\n".join(blocks + inline)))
    return [words for words in lines if not any(word.startswith("[") for word in words)]


@cache
def defined_commands() -> dict[str, str]:
    """Each of profctl's, with its --help."""
    overview = profctl("--help").stdout.partition("\nExamples")[0]
    names = re.findall(r"(?m)^  ([a-z]+(?: [a-z]+)?) +[A-Z]", overview)
    return {name: profctl(*name.split(), "--help").stdout for name in names}


def flags_in_help(text: str) -> set[str]:
    return set(re.findall(rf"(?m)^ +(?:-\w, )?({FLAG})", text))


def defined_keys(scratch: Path, section: tuple[str, ...] = ()) -> set[tuple[str, ...]]:
    """The path of every key. profd lists a section's keys when it is given an unknown one."""
    text = "qqqqqqqqqqqq: 1"
    for name in reversed(section):
        text = f"{name}: {{{text}}}"
    scratch.write_text(text)
    said = run(BUILD / "profd", "--check", "--config", scratch, status=None).stderr
    listed = re.search(r"q: unknown key; use one of (.*)", said)
    keys = {(*section, key) for key in re.findall(r"\w+", listed[1])} if listed else set()
    sections = [(*key, "NAME") if key == ("targets",) else key for key in keys]
    return keys.union(*(defined_keys(scratch, inner) for inner in sections))

"""Checks the layout of the source: what each folder may include, how many files it has, and that a
runtime or a processor is named only in its own folders."""

import graphlib
import posixpath
import re
from collections import Counter
from fnmatch import fnmatch

# What each folder may include besides its own files. Folders are under daemon/, except bpf, cli and
# config. `x/*` is any folder under x, and `x+` is x with those. All but bpf and jvm also see base+.
MAY_SEE = {
    "base+": "",
    "config": "",
    "proto": "",
    "jvm": "",
    # The parts of BPF are headers of one program, and share the maps in bpf/ itself.
    "bpf": "bpf/*",
    "bpf/shared": "bpf/arch/*",
    "bpf/arch/*": "bpf bpf/shared",
    "bpf/task": "bpf bpf/shared",
    "bpf/select": "bpf bpf/shared bpf/task",
    "bpf/stack": "bpf bpf/shared bpf/task bpf/arch/*",
    "bpf/wait": "bpf bpf/shared bpf/task bpf/arch/* bpf/select",
    "bpf/calls": "bpf/shared bpf/task bpf/arch/* bpf/select",
    "bpf/runtime": "bpf bpf/shared bpf/task bpf/arch/* bpf/stack",
    "bpf/runtime/v8+": "bpf/shared bpf/runtime bpf/runtime/v8+",
    "bpf/runtime/*": "bpf/shared bpf/runtime",
    # What is stored.
    "store": "bpf/shared",
    "store/slot": "",
    "store/symbols": "",
    "store/fleet": "store/slot",
    "store/pack": "store store/slot",
    "store/folder": "store store/slot store/pack",
    "store/history": "store store/slot store/pack store/folder",
    # The kernel's side and the processes' side, which do not see each other.
    "kernel/cpu": "",
    "kernel": "bpf/shared kernel/cpu",
    "kernel/calls": "bpf/shared kernel",
    "kernel/tables": "bpf/shared kernel",
    "kernel/timer": "bpf/shared kernel kernel/cpu",
    "kernel/host": "arch bpf/shared kernel kernel/timer",
    "track/files": "bpf/shared",
    "track/elf_client": "store+ track/files",
    "track/code": "track/files",
    "track": "arch bpf/arch/* bpf/shared runtime store/slot"
    " track/code track/elf_client track/files",
    "track/calls": "bpf/arch/* bpf/shared runtime store/folder track track/elf_client track/files",
    # Others see the interface in runtime/ or arch/, and never one runtime or processor.
    "runtime": "bpf/shared",
    "runtime/common": "bpf/arch/* bpf/runtime bpf/shared kernel runtime track",
    "runtime/v8": "arch bpf/runtime+ elf/file elf/unwind runtime runtime/common runtime/v8+ track"
    " track/files",
    "runtime/v8/code": "bpf/runtime/v8 runtime runtime/common track",
    "runtime/hotspot": "arch bpf/runtime+ elf/file runtime runtime/common runtime/hotspot+ track"
    " track/files",
    "runtime/hotspot/jvm": "bpf/runtime/hotspot",
    "runtime/v8/script": "bpf/runtime/v8 runtime runtime/common runtime/v8/code track"
    " store/symbols track/elf_client track/files",
    "runtime/hotspot/code": "bpf/runtime/hotspot runtime runtime/common runtime/hotspot/jvm"
    " store/slot track",
    "runtime/*": "arch bpf/arch/* bpf/runtime+ elf/file elf/unwind runtime runtime/common track"
    " track/files",
    "arch": "bpf/shared",
    "arch/*": "arch bpf/arch/* bpf/shared elf/* track/calls",
    # profd. A sample passes from source to sample, slot and disk, and none of them sees back.
    "service/loop": "config kernel/timer track/elf_client track/files",
    "service/disk": "config runtime service/loop store+ track+",
    "service/discovery": "bpf/shared config kernel store/slot track/files service/loop",
    "service/select": "bpf/shared config kernel proto track/elf_client track/files"
    " service/loop service/discovery",
    "service/slot": "bpf/shared config runtime/common store+ track"
    " service/loop service/disk service/discovery service/select",
    "service/sample": "arch bpf/shared config kernel+ runtime runtime/common store/slot track+"
    " service/loop service/disk service/discovery service/slot",
    "service/source/*": "bpf/shared kernel+ runtime/common store/slot track+"
    " service/loop service/discovery service/select service/slot service/sample",
    "service/source/events": "bpf/shared kernel runtime store/folder store/slot track/files"
    " service/loop service/disk service/discovery service/select service/slot service/sample",
    "service/source": "kernel+ track/files service/loop service/slot service/sample"
    " service/discovery service/source/*",
    "service/engine": "service/loop service/disk service/slot service/sample service/source",
    "service/target": "bpf/shared config proto store/folder"
    " service/disk service/select service/engine",
    "service/socket": "proto store+ track/files"
    " service/loop service/disk service/source/calls service/target",
    "service": "config kernel+ proto runtime/common service/disk service/socket",
    # profd-elf
    "elf/file": "bpf/arch/* store/symbols",
    "elf/go": "bpf/arch/* elf/file",
    "elf/unwind": "arch bpf/shared store elf/file",
    "elf/split": "elf/file",
    "elf/names": "arch runtime store/symbols elf/file elf/go elf/split elf/unwind",
    "elf": "arch bpf/arch/* runtime store/symbols track/calls track/elf_client elf/*",
    # profd-query
    "query/reply": "proto runtime",
    "query/read": "store+ query/reply",
    "query/scope": "store+ query/reply query/read",
    "query/baseline": "store/slot query/read query/scope",
    "query/model": "runtime store+ query/reply query/read",
    "query/names": "store+ query/read query/model",
    "query/load": "store/slot query/reply query/read query/scope query/model query/names",
    "query/vitals": "proto store+ query/reply query/read query/scope query/model query/load",
    "query/costs": "query/model",
    "query/explain": "query/model query/costs",
    "query/report": "proto runtime store+ query/reply query/read query/scope"
    " query/model query/vitals query/load query/explain",
    "query/view": "proto store+ query/reply query/scope query/costs"
    " query/model query/vitals query/load query/explain query/report",
    "query/export": "store+ query/reply query/read query/scope"
    " query/model query/costs query/load query/report",
    "query/export/web": "runtime query/reply query/model query/costs query/report",
    "query/fleet": "store+ query/reply query/read query/scope"
    " query/model query/costs query/names query/vitals query/report",
    "query": "store+ query/baseline query/reply query/read query/scope query/model query/report",
    # profd-serve and profd-fleet
    "serve": "config proto runtime",
    "fleet/database": "config store/fleet",
    "fleet/push": "config proto store/fleet store/folder fleet/database",
    "fleet/read": "proto store/fleet fleet/database",
    "fleet": "fleet/*",
    # profctl
    "cli/terminal": "",
    "cli/args": "",
    "cli/ask": "proto runtime cli/terminal cli/args",
    "cli/show": "proto runtime cli/terminal cli/args",
    "cli/command": "proto cli/terminal cli/args cli/ask cli/show",
    "cli/record": "cli/terminal cli/args cli/ask cli/command",
    "cli": "proto runtime cli/*",
}
# Libraries that are kept to some folders. bpf/ is compiled for the kernel with libbpf's helpers.
LIBRARY_OWNERS = {
    r"bpf/.*": "kernel+ bpf+",
    r"elfutils/libdw.*|dwarf\.h|libelf\.h|gelf\.h": "elf+ arch+ runtime",
    r"curl/.*": "fleet+",
    r"microhttpd\.h": "serve",
}
# Words that only some files may have. Those outside a runtime's folders have a released name.
WORD_OWNERS = {
    r"(?i)python": (
        "*/runtime/python/*",
        "daemon/runtime/runtime_list.h",
        "cli/command_table.c",
        "daemon/query/export/pstats.c",
        "daemon/store/fleet/fleet_rows.h",
        "daemon/store/pack/pack_parts.h",
    ),
    r"\b[re]([abcd]x|[sd]i|[sbi]p)\b|\br1[0-5]\b|UNWIND_([ABCD]X|[SD]I)\b|(?i:x86)": (
        "*/arch/x86_64/*",
        "*/runtime/*_x86_64.[ch]",
    ),
}
MAX_FILES = 20
SOURCE_SUFFIXES = (".c", ".h", ".py", ".js", ".ts", ".css")


def is_among(folder: str, patterns: str) -> bool:
    return any(
        fnmatch(folder, p) or (p.endswith("+") and fnmatch(f"{folder}/", f"{p[:-1]}/*"))
        for p in patterns.split()
    )


def row_of(folder: str) -> str | None:
    """The key in MAY_SEE that stands for a folder."""
    rows = [row for row in MAY_SEE if is_among(folder, row)]
    return folder if folder in MAY_SEE else rows[0] if rows else None


def includes(text: str) -> list[str]:
    """What a C file includes, each with its quotes or angle brackets."""
    return re.findall(r'^\s*#\s*include\s*([<"][^>"]+[>"])', text, re.MULTILINE)


def may_include(folder: str, allowed: str, include: str) -> bool:
    header = include[1:-1]
    if include.startswith("<"):
        owners = [o for pattern, o in LIBRARY_OWNERS.items() if re.fullmatch(pattern, header)]
        return all(is_among(folder, o) for o in owners)
    # A processor's headers are named without their folder, and so are generated ones.
    other = "bpf/arch/any" if header.startswith("arch_") else posixpath.dirname(header)
    if not is_among(folder, "bpf+ jvm"):
        allowed += " base+"
    is_own = other in ("", folder) or (other == "bpf/arch/any" and is_among(folder, "bpf/arch/*"))
    return ".." not in header and (is_own or is_among(other, allowed))


def violations(path: str, text: str) -> list[str]:
    """For one C file. `path` is relative to the top of the source."""
    if path.startswith("tests/"):
        return []
    folder = posixpath.dirname(path).removeprefix("daemon/")
    if not (row := row_of(folder)):
        return [f"{path}: tests/runner/layers.py does not say what {folder} may include"]
    return [
        f"{path}: {folder} must not include {include}"
        for include in includes(text)
        if not may_include(folder, MAY_SEE[row], include)
    ] + [
        f"{path}: '{word[0]}' belongs in {owners[0]}"
        for pattern, owners in WORD_OWNERS.items()
        if (word := re.search(pattern, text)) and not any(fnmatch(path, o) for o in owners)
    ]


def circles(may_see: dict[str, str]) -> list[str]:
    """Finds folders that may include each other, outside BPF."""
    rows = [row for row in may_see if not row.startswith("bpf")]
    graph = {a: [b for b in rows if b != a and is_among(b, may_see[a])] for a in rows}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return [f"these folders may include each other: {', '.join(error.args[1])}"]
    return []


def crowded(paths: list[str]) -> list[str]:
    sources = [p for p in paths if p.endswith(SOURCE_SUFFIXES) and "/__" not in p]
    counts = Counter(path.rpartition("/")[0] for path in sources)
    return [
        f"{folder} has {n} source files, and {MAX_FILES} are enough: split it by subject"
        for folder, n in counts.items()
        if n > MAX_FILES
    ]

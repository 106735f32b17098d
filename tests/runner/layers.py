"""Which folder may include what: the layering of the code, held by its #include lines."""

import re

LAYERS = ("bpf", "cli", "config", "base", "proto", "store", "kernel", "track")
# Each of these is a program's own code, which nothing else includes.
PROGRAMS = ("service", "elf", "jvm", "query", "serve", "fleet", "cli")
ONLY_SEES = {
    "base": {"base"},
    "cli": {"cli", "base", "proto"},
    "jvm": {"jvm"},
    "serve": {"base", "proto", "config"},
}
NEVER_SEES = {"kernel": {"track"}, "track": {"kernel"}}
# Libraries that are kept to some layers. bpf/ is compiled for the kernel with libbpf's helpers.
LIBRARY_OWNERS = {
    r"bpf/.*": {"kernel", "bpf"},
    r"elfutils/libdw.*|dwarf\.h|libelf\.h|gelf\.h": {"elf"},
    r"curl/.*": {"fleet"},
    r"microhttpd\.h": {"serve"},
}


def includes(text: str) -> list[str]:
    """What a C file includes, each with its quotes or angle brackets."""
    return re.findall(r'^\s*#\s*include\s*([<"][^>"]+[>"])', text, re.MULTILINE)


def may_include(layer: str, include: str) -> bool:
    header = include[1:-1]
    if include.startswith("<"):
        return all(
            layer in owners
            for pattern, owners in LIBRARY_OWNERS.items()
            if re.fullmatch(pattern, header)
        )
    other = header.split("/")[0]
    if other in ("..", "daemon"):
        return False  # A second spelling would slip past the rules.
    if other == layer or other not in LAYERS + PROGRAMS:
        return True
    return (
        other not in PROGRAMS
        and other not in NEVER_SEES.get(layer, ())
        and other in ONLY_SEES.get(layer, LAYERS)
    )


def violations(path: str, text: str) -> list[str]:
    """`path` is relative to the top of the source."""
    layer = path.removeprefix("daemon/").split("/")[0]
    if layer == "tests":
        return []
    return [
        f"{path}: {layer} must not include {include}"
        for include in includes(text)
        if not may_include(layer, include)
    ]

"""The layering check of `make lint` can fail."""

import pytest

from runner.layers import MAY_SEE, circles, crowded, violations

pytestmark = pytest.mark.unprivileged


@pytest.mark.parametrize(
    "path, forbidden, allowed",
    [
        ("cli/main.c", '"store/slot/slot.h"', '"proto/varlink.h"'),
        ("daemon/kernel/ring.c", '"track/process.h"', "<bpf/libbpf.h>"),
        ("daemon/track/process.c", '"kernel/ring.h"', '"arch_step.h"'),
        ("daemon/service/main.c", "<bpf/libbpf.h>", '"kernel/ring.h"'),
        ("daemon/service/slot/intake.c", '"service/engine/engine.h"', '"service/disk/writer.h"'),
        ("daemon/service/sample/a.c", '"runtime/perf_map/jit_map.h"', '"runtime/common/b.h"'),
        ("daemon/runtime/new/a.c", '"runtime/perf_map/jit_map.h"', '"runtime/new/b.h"'),
        ("daemon/query/main.c", "<elfutils/libdw.h>", '"query/read/source.h"'),
        ("daemon/query/view/a.c", '"arch_registers.h"', '"base/text/text.h"'),
        ("daemon/store/slot/slot.c", '"../query/load.h"', "<zstd.h>"),
        ("bpf/stack/walk.h", '"base/log.h"', '"bpf/maps.h"'),
    ],
)
def test_an_include_across_layers_is_found(path, forbidden, allowed):
    (found,) = violations(path, f"#include {allowed}\n#include {forbidden}\n")
    assert forbidden in found


def test_a_folder_that_is_not_listed_is_refused():
    (found,) = violations("daemon/service/new/a.c", "")
    assert "does not say what service/new may include" in found


@pytest.mark.parametrize(
    "text, home",
    [("is_python(p)", "daemon/runtime/python/a.c"), ("regs->rbp", "bpf/runtime/new/a_x86_64.h")],
)
def test_a_runtime_or_a_processor_is_named_only_at_home(text, home):
    assert violations("daemon/track/process.c", text) and not violations(home, text)


def test_a_circle_is_found():
    (found,) = circles({**MAY_SEE, "service/disk": "service/engine"})
    assert "service/disk" in found and "service/engine" in found


def test_a_crowded_folder_is_found():
    files = [f"cli/{n}.c" for n in range(21)]
    assert crowded(files) and not crowded(files[1:])

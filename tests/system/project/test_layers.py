"""The layering check of `make lint` can fail."""

import pytest

from runner.layers import violations


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "path, forbidden, allowed",
    [
        ("cli/main.c", '"store/slot/slot.h"', '"proto/varlink.h"'),
        ("daemon/kernel/ring.c", '"track/process.h"', "<bpf/libbpf.h>"),
        ("daemon/track/process.c", '"kernel/ring.h"', '"bpf/arch/x86_64/arch_step.h"'),
        ("daemon/service/main.c", "<bpf/libbpf.h>", '"kernel/ring.h"'),
        ("daemon/query/main.c", "<elfutils/libdw.h>", '"query/load/load.h"'),
        ("daemon/store/slot/slot.c", '"service/target.h"', '"base/log.h"'),
        ("daemon/store/slot/slot.c", '"../query/load.h"', "<zstd.h>"),
    ],
)
def test_an_include_across_layers_is_found(path, forbidden, allowed):
    (found,) = violations(path, f"#include {allowed}\n#include {forbidden}\n")
    assert forbidden in found

"""One program, built in each of the ways that move or remove its unwind tables."""

import pytest

from harness import TESTS
from harness.profctl import profctl, run
from harness.results.stacks import MAIN, assert_stacks, assert_whole

NO_TABLES = "-fno-asynchronous-unwind-tables"
SPLIT = "objcopy --only-keep-debug p p.debug && objcopy -S --add-gnu-debuglink=p.debug p"
# The compiler with its flags, and what is done to the program afterwards.
LAYOUTS = {
    "not_pie": ("gcc -no-pie -fno-pie", ""),
    "static": ("gcc -static", ""),
    "static_pie": ("gcc -static-pie", ""),
    "lld": ("gcc -fuse-ld=lld", ""),
    "clang_and_lld_not_pie": ("clang -fuse-ld=lld -no-pie", ""),
    "musl": ("musl-gcc", ""),
    "musl_static": ("musl-gcc -static", ""),
    "no_eh_frame_hdr": ("gcc -Wl,--no-eh-frame-hdr", ""),
    "only_debug_frame": (f"gcc -g {NO_TABLES}", ""),
    "only_debug_frame_in_a_debug_file": (f"gcc -g {NO_TABLES}", SPLIT),
}
STACKS = {
    # Only a table can describe this frame, so it shows that the table was found.
    "realigned_with_alloca": f"{MAIN};realigned_with_alloca;with_stack_argument;spin",
    "in_handler": f"{MAIN};in_handler;raise_for;**;handler;spin",
    "in_thread": "*;*;thread_main;spin",
}


def build(folder, compiler, afterwards=""):
    flags = ["-O2", "-D_GNU_SOURCE", "-pthread", "-fno-optimize-sibling-calls"]
    run(*compiler.split(), *flags, "-o", "p", TESTS / "workloads/stacks/frames.c", cwd=folder)
    run("sh", "-c", afterwards, cwd=folder)
    return folder / "p"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stacks_are_whole(layout, folder, both_walks):
    for stacks in both_walks(build(folder, *LAYOUTS[layout]), *STACKS):
        assert_stacks(stacks, *STACKS.values())
        assert_whole(stacks)


def test_code_with_no_table_at_all_is_followed_by_its_instructions(folder, both_walks):
    for stacks in both_walks(build(folder, f"gcc {NO_TABLES}"), "with_alloca", "no_return"):
        assert_stacks(
            stacks, f"{MAIN};with_alloca;spin", f"{MAIN};no_return;give_up;last_words;spin"
        )
        assert_whole(stacks)


def test_a_32_bit_program_is_cut_with_a_note(folder):
    spin = "_start: mov $200000000, %ecx; 1: dec %ecx; jnz 1b"
    (folder / "p.s").write_text(f".globl _start; {spin}; mov $1, %eax; xor %ebx, %ebx; int $0x80\n")
    run("gcc", "-m32", "-nostdlib", "-static", "-o", "p", "p.s", cwd=folder)
    report = profctl("record", "--frequency", 999, "--", folder / "p").stdout
    assert "Note: The stacks of 32-bit programs are not unwound" in report

"""What profd knows of each version of CPython, against that version's own headers and answers."""

import ctypes
import json
import platform

import pytest

from harness import SOURCE, WORKLOADS
from harness.outside.pythons import FILES
from harness.profctl import run

pytestmark = pytest.mark.unprivileged
OUR_FOLDERS = SOURCE, SOURCE / "daemon", SOURCE / "bpf/arch" / platform.machine()
OUR_HEADERS = [f"-iquote{folder}" for folder in OUR_FOLDERS]
TABLE = SOURCE / "daemon/runtime/python/python_versions.c"


def check_layout(python, *flags, table=TABLE):
    program = python.compile("layout", "-O0", *OUR_HEADERS, *flags, FILES / "layout.c", table)
    return run(program, status=None)


def test_the_row_agrees_with_the_headers(python):
    done = check_layout(python)
    assert (done.stdout, done.returncode) == ("", 0)


@pytest.mark.matrix
def test_the_row_of_free_threaded_3_15_agrees_with_the_headers(need_python):
    done = check_layout(need_python("3.15"), "-DPy_GIL_DISABLED")
    assert (done.stdout, done.returncode) == ("", 0)


def test_a_wrong_row_is_noticed(need_python, folder):
    wrong = folder / "wrong.c"
    wrong.write_text(TABLE.read_text().replace(".thread_next = 8", ".thread_next = 9"))
    done = check_layout(need_python("debian"), table=wrong)
    assert "thread_next is 8, not 9" in done.stdout and done.returncode == 1


@pytest.fixture(scope="module")
def decoder():
    path = WORKLOADS / "python_lines.so"
    path.parent.mkdir(exist_ok=True)
    glib = run("pkg-config", "--cflags", "--libs", "glib-2.0").stdout.split()
    source = SOURCE / "daemon/runtime/python/python_lines.c"
    run("gcc", "-shared", "-fPIC", *OUR_HEADERS, "-o", path, source, *glib)
    library = ctypes.CDLL(str(path))
    library.python_lines_decode.restype = ctypes.c_void_p
    return library


def test_every_instruction_has_the_line_that_python_gives_it(python, decoder):
    codes = json.loads(run(python.program, FILES / "line_tables.py").stdout)
    assert len(codes) > 400
    line_format = min(max(python.minor - 9, 0), 2)
    for code in codes:
        table = bytes.fromhex(code["table"])
        size = ctypes.c_size_t(len(table))
        runs = decoder.python_lines_decode(line_format, code["first_line"], table, size, False)
        for start, end, line in code["runs"]:
            for offset in range(start, end, 2):
                found = decoder.python_lines_find(ctypes.c_void_p(runs), offset)
                assert found == (line or 0), (offset, code)

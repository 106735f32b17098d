"""docs/file-format.md against the code: a reader that shares nothing with profd reads its files."""

import io
import json
import re
import shutil
import struct
import subprocess
import zlib
from collections import Counter
from datetime import datetime
from itertools import accumulate

import pytest

from harness import SOURCE, TESTS
from harness.folded import Folded
from harness.profctl import profctl
from harness.stored import pack_root

GOLDEN = TESTS / "golden"
MANUAL = (SOURCE / "docs/file-format.md").read_text()
SUMMARY_FIELDS = {int(bit): name for bit, name in re.findall(r"\| (\d+) \| `(\w+)` \|", MANUAL)}


class Bytes(io.BytesIO):
    def varint(self):
        value, shift = 0, 0
        while (byte := self.read(1)[0]) & 0x80:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value | byte << shift

    def svarint(self):
        value = self.varint()
        return -(value + 1) // 2 if value % 2 else value // 2

    def string(self):
        return b"".join(iter(lambda: self.read(1), b"\0")).decode(errors="replace")

    def sparse(self):
        mask = self.varint()
        return {bit: self.svarint() for bit in range(64) if mask >> bit & 1}

    def varints(self, n):
        return [self.varint() for _ in range(n)]

    def references(self, n):
        indexes, fresh = [], 0
        for v in self.varints(n):
            indexes.append(fresh + (v - 1) // 2 if v % 2 else v // 2)
            fresh = max(fresh, indexes[-1] + 1)
        return indexes

    def end(self):
        assert self.read() == b"", "there are bytes that the manual does not describe"


def read_sections(path, magic):
    file, sections, headers = Bytes(path.read_bytes()), {}, b""
    *start, headers_crc = struct.unpack("<8sII", file.read(16))
    assert start == [magic, 1]
    while header := file.read(16):
        headers += header
        tag, stored_size, inflated_size, crc = struct.unpack("<4sIII", header)
        content = file.read(stored_size)
        assert zlib.crc32(content) == crc
        if inflated_size:
            content = subprocess.check_output(["zstd", "-d"], input=content)
            assert len(content) == inflated_size
        sections.setdefault(tag.decode(), []).append(Bytes(content))
    assert zlib.crc32(headers) == headers_crc
    return sections


def read_summaries(head):
    summary = dict.fromkeys(SUMMARY_FIELDS.values(), 0)
    for _ in range(head.varint()):
        for bit, difference in head.sparse().items():
            summary[SUMMARY_FIELDS[bit]] += difference
        yield {**summary, "losses": head.sparse()}
        summary["number"] += 1
        summary["start_ns"] += summary["duration_ns"]
    head.end()


def read_tables(t):
    """Returns the strings, the stack of each node and the threads."""
    strings = ["", *(t.string() for _ in range(t.varint()))]
    objects = [(t.read(16).hex(), strings[t.varint()]) for _ in range(t.varint())]
    n = t.varint()
    columns = [
        *(t.varints(n) for _ in range(3)),
        t.references(n),
        *(t.varints(n) for _ in range(3)),
    ]
    frames = [
        (kind, *objects[obj], offset) if kind == 0 else (kind, strings[name], strings[file], *lines)
        for kind, obj, offset, name, file, *lines in zip(*columns, strict=True)
    ]
    stacks, n = [()], t.varint()
    for distance, frame in zip(t.varints(n), t.references(n), strict=True):
        stacks.append((*stacks[len(stacks) - distance - 1], frames[frame]))
    threads = [
        (pid := t.varint(), pid + t.svarint(), strings[t.varint()], strings[t.varint()])
        for _ in range(t.varint())
    ]
    for _ in threads if t.tell() < len(t.getvalue()) else ():
        t.sparse()
    t.end()
    return strings, stacks, threads


def read_body(body, slot, strings, stacks, threads):
    n = body.varint()
    columns = (
        list(accumulate(body.varints(n))),
        body.varints(n),
        body.references(n),
        body.varints(n),
    )
    slot["list"] = [
        {
            "time_us": 100 * time,
            "thread": threads[thread],
            "stack": stacks[node],
            "is_wait": flags >> 1 & 7,
            "end": flags >> 4,
            "weight_ns": body.varint() if flags & 1 else slot["period_ns"],
        }
        for time, thread, node, flags in zip(*columns, strict=True)
    ]
    slot["notes"] = [strings[i] for i in body.varints(body.varint())]
    slot["not_recorded"] = [threads[i] for i in body.varints(body.varint())]
    body.end()


def read_pack(path):
    sections = read_sections(path, b"PROFDPAK")
    (head,), (tables,) = sections["HEAD"], sections["TABL"]
    label, per_block = {"target": head.string(), "host": head.string()}, head.varint()
    slots, tables = [{**label, **summary} for summary in read_summaries(head)], read_tables(tables)
    for i, slot in enumerate(slots):
        block = sections["BODY"][i // per_block]
        read_body(Bytes(block.read(block.varint())), slot, *tables)
    return slots


def read_folder(folder):
    slots = [slot for file in folder.glob("*.profile") for slot in read_pack(file)]
    return sorted(slots, key=lambda slot: slot["number"])


def ask(folder, *question):
    return json.loads(profctl("--dir", folder, *question, "--format", "json").stdout)


def assert_profctl_agrees(folder):
    slots = read_folder(folder)
    for slot, row in zip(slots, ask(folder, "timeline"), strict=True):
        assert (slot["number"], slot["samples"]) == (row["slot"], row["samples"])
        start_s = datetime.fromisoformat(row["start"]).timestamp()
        assert slot["start_ns"] / 1e9 == pytest.approx(start_s, abs=1e-3)
        assert slot["active_ns"] / 1e9 == pytest.approx(row["active_s"], abs=1e-5)
        assert slot["cpu_ns"] / slot["duration_ns"] == pytest.approx(
            row["cpu_percent"] / 100, abs=1e-3
        )
        waits = [sample for sample in slot["list"] if sample["is_wait"]]
        assert len(slot["list"]) - len(waits) == slot["samples"]
        assert all(wait["stack"][-1][0] == 5 for wait in waits)
        assert sum(w["weight_ns"] for w in waits) == slot["runnable_ns"] + slot["blocked_ns"]

    samples = [sample for slot in slots for sample in slot["list"] if not sample["is_wait"]]
    folded = profctl("--dir", folder, "dump", "--format", "folded", "--by", "thread").stdout
    expected = Counter()
    for stack, count in (line.rsplit(" ", 1) for line in folded.splitlines()):
        thread, *frames = stack.split(";")
        expected[thread, *(name[:-4] for name in frames if name.endswith("_[k]"))] += int(count)
    assert expected == Counter(
        ("{2} ({1})".format(*s["thread"]), *(frame[1] for frame in s["stack"] if frame[0] == 1))
        for s in samples
    )


@pytest.mark.unprivileged
def test_every_field_of_the_stored_slot():
    (slot,) = read_pack(GOLDEN / "slot-format-1.profile")
    samples = slot.pop("list")
    assert {key: value for key, value in slot.items() if value} == {
        **{"target": "web", "host": "host-1", "number": 42, "start_ns": 1772334727 * 10**9},
        **{"duration_ns": 10**9 + 1, "active_ns": 9 * 10**8, "paused_ns": 10**8},
        **{"cpu_ns": 365 * 10**6, "period_ns": 10101010, "samples": 36, "truncated": 7},
        **{"losses": {0: 1, 1: 2, 2: 3}, "filtered": 4, "threads_seen": 5, "tables_evicted": 6},
        **{"side_band_lost": 7, "host_weight": 8, "lost_other": 9, "self_cpu_ns": 900000},
        **{"self_rss_bytes": 20 << 20, "notes": ["A note."]},
        "not_recorded": [(4000, 301, "", "web")],
    }
    assert [sample["end"] for sample in samples[:10]] == [*range(9), 0]
    assert samples[37] == {
        "time_us": 747400,
        "thread": (4000, 4007, "io-\ufffd", "web"),
        "stack": (
            (0, "010203" + "00" * 13, "/usr/bin/web", 0x4A10),
            (3, "handle", "/srv/web/handlers.py", 212, 200),
            (2, "JS:run", "", 0, 0),
            (4, "[jit]", "", 0, 0),
            (0, "04" + "00" * 14 + "05", "[vdso]", 0x931),
            (1, "ext4_sync_file", "ext4", 0, 0),
        ),
        "is_wait": 1,
        "end": 0,
        "weight_ns": 185000,
    }


@pytest.mark.unprivileged
def test_the_stored_folder_gives_the_stored_answers(folder):
    stored = shutil.copytree(GOLDEN / "folder-format-1", folder / "copy")
    assert_profctl_agrees(stored)
    dump = ["--dir", stored, "dump", "--format", "folded"]
    assert profctl(*dump).stdout == (GOLDEN / "folder-format-1.folded").read_text()
    waits_us = sum(slot["runnable_ns"] + slot["blocked_ns"] for slot in read_folder(stored)) / 1000
    assert Folded(profctl(*dump, "--measure", "wait").stdout).total == pytest.approx(waits_us, 1e-4)

    rows = ask(stored, "incidents")
    assert sorted(row["cause"] for row in rows) == ["manual", "signal"]
    for row in rows:
        name = "pin-{first_slot:05}-{last_slot:05}.{cause}".format(**row)
        (event,) = read_sections(stored / name, b"PROFDPIN")["EVNT"]
        time_s = datetime.fromisoformat(row["time"]).timestamp()
        assert event.svarint() / 1e9 == pytest.approx(time_s, abs=1e-3)
        assert event.varints(2) == [row["slot"] or row["first_slot"], row["events"] or 1]
        assert event.string() == row["detail"] != ""
        event.end()

    (uses,) = read_sections(stored / "symbol-uses", b"PROFDUSE")["USES"]
    end = uses.varint()
    spans = {uses.read(16).hex(): uses.varints(2) for _ in range(uses.varint())}
    uses.end()
    for slot in read_folder(stored):
        for frame in {f for sample in slot["list"] for f in sample["stack"] if f[0] == 0}:
            first, last = spans[frame[1]]
            assert first <= slot["number"] <= last or slot["number"] >= end


def test_what_a_daemon_writes_today(profd, spawn):
    process = spawn(
        "sh", "-c", "while dd if=/dev/zero of=/dev/null count=9999 status=none; do :; done"
    )
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999, "--wall")
    profd.wait_more_samples("app", 300)
    profd.wait_slot("app", 2)
    profd.stop()
    stored = profd.root / "profile-app"
    assert_profctl_agrees(stored)
    loose = read_folder(stored)
    assert any(slot["blocked_ns"] and slot["wait_period_ns"] for slot in loose)
    pack_root(profd.root)
    assert not profd.slot_files("app")
    assert read_folder(stored) == loose

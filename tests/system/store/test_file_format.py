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
from harness.history import History
from harness.profctl import profctl
from harness.results.folded import Folded
from harness.results.stored import pack_root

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

    def has_more(self):
        return self.tell() < len(self.getvalue())

    def parts(self):
        while self.has_more() and (tag := self.varint()):
            part = Bytes(self.read(self.varint()))
            yield tag, part
            part.end()

    def end(self):
        assert self.read() == b"", "there are bytes that the manual does not describe"


def read_sections(path, magic):
    file, sections, headers = Bytes(path.read_bytes()), {}, b""
    *start, headers_crc = struct.unpack("<8sII", file.read(16))
    assert start in ([magic, 1], [b"PROFDPAK", 2])
    sections["version"] = start[1]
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
        summary["number"] += 1 + summary["more_slots"]
        summary["start_ns"] += summary["duration_ns"]
    head.end()


def read_values(v, slots):
    strings = ["", *(v.string() for _ in range(v.varint()))]
    series = [(*(strings[i] for i in v.varints(3)), v.varint()) for _ in range(v.varint())]
    last = Counter()
    for slot in slots:
        for _ in range(v.varint()):
            key = series[v.varint()]
            last[key] += v.svarint()
            slot["values"][key] = last[key]
        for _ in range(v.varint()):
            slot["events"].append((*(strings[i] for i in v.varints(3)), *v.varints(2)))
    v.end()


def read_tables(t, version):
    """Returns the strings, the stack of each node and the threads."""
    strings = ["", *(t.string() for _ in range(t.varint()))]
    objects = [(t.read(16).hex(), strings[t.varint()]) for _ in range(t.varint())]
    n = t.varint()
    columns = [
        *(t.varints(n) for _ in range(3)),
        t.references(n),
        *(t.varints(n) for _ in range(3)),
    ]
    more = {tag: part.varints(n) for tag, part in (t.parts() if version > 1 else ())}
    frames = [
        (kind, *objects[obj], offset) if kind == 0 else (kind, strings[name], strings[file], *lines)
        for kind, obj, offset, name, file, *lines in zip(*columns, strict=True)
    ]
    for i, language in enumerate(more.get(1, ())):
        if strings[language] not in ("", "python"):
            frames[i] += strings[language], strings[more[2][i]], more[4][i]
    stacks, n = [()], t.varint()
    for distance, frame in zip(t.varints(n), t.references(n), strict=True):
        stacks.append((*stacks[len(stacks) - distance - 1], frames[frame]))
    threads = [
        (pid := t.varint(), pid + t.svarint(), strings[t.varint()], strings[t.varint()])
        for _ in range(t.varint())
    ]
    for _, labels in t.parts() if version > 1 else ():
        threads = [
            (*thread, strings[i]) if (i := labels.varint()) else thread for thread in threads
        ]
    for owners in (part for _, part in t.parts()) if version > 1 else [t] * t.has_more():
        for _ in threads:
            owners.sparse()
    t.end()
    return strings, stacks, threads


def read_samples(b, version, slot, stacks, threads):
    n = b.varint()
    columns = list(accumulate(b.varints(n))), b.varints(n), b.references(n), b.varints(n)
    samples = [
        {
            "time_us": 100 * time,
            "thread": threads[thread],
            "stack": stacks[node],
            "is_wait": flags >> 1 & 7,
            "end": flags >> (4 if version == 1 else 5),
            "weight_ns": b.varint() if flags & 1 else slot["period_ns"],
        }
        for time, thread, node, flags in zip(*columns, strict=True)
    ]
    for sample, flags in zip(samples, columns[3], strict=True):
        if version > 1 and flags & 16:
            sample["more"] = b.varint()
    return samples


def edit_standing(edits, old):
    new = []
    while edits.has_more():
        n_kept, n_dropped, n_inserted = edits.varints(3)
        new += old[:n_kept] + [edits.varints(3) for _ in range(n_inserted)]
        old = old[n_kept + n_dropped :]
    return new + old


def read_body(body, version, slot, standing, strings, stacks, threads):
    """Returns the waits that fill the slot."""
    for tag, part in body.parts() if version > 1 else [(1, body), (2, body), (4, body)]:
        if tag == 1:
            part.varints(version - 1)  # The labels, which each of its threads has too.
            slot["list"] += read_samples(part, version, slot, stacks, threads)
        elif tag == 3:
            standing = edit_standing(part, standing)
        else:
            key, table = {2: ("notes", strings), 4: ("not_recorded", threads)}[tag]
            slot[key] = [table[i] for i in part.varints(part.varint())]
    body.end()
    filling = {"time_us": 0, "is_wait": 1, "weight_ns": slot["duration_ns"]}
    waits = [
        {**filling, "thread": threads[t], "stack": stacks[n], "end": e} for t, n, e in standing
    ]
    slot["list"] = sorted(waits + slot["list"], key=lambda sample: sample["time_us"])
    return standing


def read_pack(path):
    sections = read_sections(path, b"PROFDPAK")
    (head,), version = sections["HEAD"], sections["version"]
    label, per_block = {"target": head.string(), "host": head.string()}, head.varint()
    slots = [
        {
            **label,
            **summary,
            "list": [],
            "notes": [],
            "not_recorded": [],
            "values": {},
            "events": [],
        }
        for summary in read_summaries(head)
    ]
    for values in sections.get("VALS", ()):
        read_values(values, slots)
    for content in sections.get("TABL", ()):
        tables, standing = read_tables(content, version), []
        for i, slot in enumerate(slots):
            block = sections["BODY"][i // per_block]
            body = Bytes(block.read(block.varint()))
            standing = read_body(body, version, slot, standing if i % per_block else [], *tables)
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


def test_a_slot_tells_which_selector_it_was_recorded_with(profd, cgroup):
    numbers = []
    for selected in (cgroup, cgroup.child("web.service"), cgroup):
        profd.ctl("enable", "app", "--cgroup", selected.path)
        numbers.append(profd.wait_more_slots("app", 3))
    profd.stop()
    pack_root(profd.root)
    selectors = {s["number"]: s["selector"] for s in read_folder(profd.root / "profile-app")}
    first, other, again = (selectors[number] for number in numbers)
    assert 0 != first == again != other != 0


def test_all_that_version_2_added():
    _, *slots = read_pack(GOLDEN / "slot-format-2.profile")
    labels = "container=shop-1&service=shop"
    assert [(s["number"], s["more_slots"]) for s in slots] == [(43, 0), (44, 0), (45, 59)]
    assert slots[1]["values"] == {
        ("", "java_unread", "", 0): 1,
        (labels, "rss", "bytes", 1): 63 << 20,
    }
    assert slots[1]["events"] == [(labels, "deploy", "image=shop%3A2", 250_000_000, 5000)]
    assert [slot["list"][0]["thread"][1] for slot in slots] == [4007, 4007, 4000]
    summed = slots[0]["list"][1]
    assert (summed["more"], summed["weight_ns"], summed["thread"][4]) == (4, 50_000_000, labels)
    assert summed["stack"][-1] == (3, "com.shop.Cart.price", "Cart.java", 31, 0, "java", "(I)J", 3)


def test_a_stored_frame_has_its_language():
    stored = GOLDEN / "slot-format-2.profile"
    functions = ask(stored, "dump", "--slots", "43")["functions"]
    (found,) = [f for f in functions if f["name"] == "com.shop.Cart.price"]
    assert (found["kind"], found["self_samples"]) == ("java", 5)


def test_old_and_new_slots_mix_in_one_range_and_one_pack(tmp_path):
    stored = tmp_path / "profile-app"
    stored.mkdir()
    shutil.copy(GOLDEN / "slot-format-1-python.profile", stored / "slot-00000.profile")
    (old,) = read_folder(stored)
    new = History("app", old["host"])
    new.next_number, new.next_start_ns = 1, old["start_ns"] + old["duration_ns"]
    thread = new.thread("app")
    new.slot()
    new.samples(new.stack("main", "serve", "hot"), range(0, 100, 10), thread)
    new.write(stored / "slot-00001.profile")

    loose = profctl("--dir", stored, "dump", "--format=folded").stdout
    assert "main;serve;hot" in loose and "<module>" in loose
    pack_root(tmp_path)
    assert len(list(stored.glob("*.profile"))) == 1
    assert profctl("--dir", stored, "dump", "--format=folded").stdout == loose
    assert read_folder(stored)[0]["values"] == {("", "python_unread", "", 0): old["python_unread"]}

"""A host that has lost slots which it had sent."""

from harness.history import SECOND, History


def put(host, function, first_slot, second):
    history = History(host="web-1")
    history.next_number = first_slot
    history.next_start_ns += second * SECOND
    history.thread("main")
    history.slot()
    history.samples(history.stack("main", function), range(0, 100, 10))
    return host.put(history, first_slot)


def test_a_power_cut_is_not_taken_for_a_reset(fleet):
    host = fleet.host("web-1")
    kept, lost = put(host, "kept", 0, 0), put(host, "lost", 1, 1)
    kept.with_name("reserved-slot-00090").touch()
    host.push()
    lost.unlink()
    assert "anew" not in host.push().stderr

    kept.unlink()
    put(host, "reset", 0, 10)
    assert "anew" in host.push().stderr
    assert fleet.folded().counts == {"main;kept": 10, "main;lost": 10, "main;reset": 10}

"""Two replicas of a shard give the same answer, or say that they cannot."""

import pytest

from harness.history import History
from harness.profctl import profctl
from harness.waiting import wait_until

TABLES = ("frames", "stacks", "extras", "shares", "slots")


def add_slot(host, number, name=None):
    h = History(host=name or host.fleet["host"])
    h.next_number = number
    h.slot()
    h.samples(h.stack("main"), range(10), h.thread("main"))
    host.put(h, first_slot=number)


def ask(replica, database, **options):
    url = f"{replica.url}?database={database}"
    return profctl("dump", "--format=folded", "--fleet", url, **options)


def wait_for(replica, database, folded):
    wait_until(lambda: ask(replica, database, status=None).stdout == folded, f"{folded!r}")


def add_replicas(fleet):
    """Puts the tables of two shards into the cluster in which those nodes are replicas."""
    for shard in range(2):
        for table in TABLES:
            create = fleet.sql(f"SHOW CREATE TABLE DB.{table} FORMAT TSVRaw", shard)
            fleet.sql(f"DROP TABLE DB.{table}", shard)
            fleet.sql(create.replace("'test'", "'copies'"), shard)


def test_replicas_that_cannot_copy_each_other_get_no_tables(fleet):
    new = fleet.host("new", {"cluster": "copies", "database": f"{fleet.database}_2"})
    assert "cannot replicate tables" in new.init(status=1).stderr
    assert f"{fleet.database}_2" not in fleet.sql("SHOW DATABASES")


def test_tables_that_are_older_than_the_replicas_still_work_but_are_not_believed(fleet):
    add_replicas(fleet)
    host = fleet.host("web-1", {"cluster": "copies"})
    add_slot(host, 0)
    answers = [host.push(), host.init(status=1), ask(fleet.shards[0], fleet.database, status=3)]
    assert all("are not replicated" in done.stderr for done in answers)
    assert answers[-1].stdout == "main 10\n"


@pytest.mark.matrix
def test_such_tables_are_copied_into_replicated_ones(zoo_fleet):
    fleet, new = zoo_fleet, f"{zoo_fleet.database}_2"
    fleet.host("admin").init()
    for name in ("web-1", "web-2", "web-3"):
        add_slot(fleet.host(name), 0)
        fleet.hosts[-1].push()
    add_replicas(fleet)
    parts = {ask(replica, fleet.database, status=3).stdout for replica in fleet.shards}
    assert parts == {"main 10\n", "main 20\n"}

    host = fleet.host("new", {"cluster": "copies", "database": new})
    host.init()
    add_slot(host, 0, "web-1")
    host.push()
    for shard in range(2):
        for table in TABLES:
            fleet.sql(f"INSERT INTO {new}.{table}_local SELECT * FROM DB.{table}_local", shard)
    for replica in fleet.shards:
        wait_for(replica, new, "main 30\n")


@pytest.mark.matrix
def test_either_replica_has_it_all_and_one_that_is_behind_is_not_believed(zoo_fleet):
    fleet, database = zoo_fleet, zoo_fleet.database
    fleet.clickhouse["cluster"] = "copies"
    first, second = fleet.shards
    forgetful = fleet.host("forgetful", {"nodes": [first.url]})
    assert "List every replica" in forgetful.init(status=1).stderr
    host = fleet.host("web-1")
    host.init()
    add_slot(host, 0)
    host.push()
    wait_for(first, database, "main 10\n")
    wait_for(second, database, "main 10\n")

    second.sql("SYSTEM STOP FETCHES")
    add_slot(host, 1)
    host.push()
    wait_for(second, database, "main 20\n")
    assert fleet.sql("SELECT count() FROM DB.slots_local", 1) == "1"
    first.kill()
    assert "shard" in ask(second, database, status=1).stderr

    second.sql("SYSTEM START FETCHES")
    alone = fleet.host("web-2", {"url": second.url})
    add_slot(alone, 0)
    alone.push()
    first.start()
    for replica in fleet.shards:
        wait_for(replica, database, "main 30\n")

"""The call graph, as Graphviz reads it."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from harness.history import History
from harness.profctl import run

pytestmark = [
    pytest.mark.unprivileged,
    pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz"),
]


class Graph:
    def __init__(self, path):
        done = run("dot", "-Tjson0", path)
        assert done.stderr == ""
        graph = json.loads(done.stdout)
        nodes = graph.get("objects", [])
        names = [node["label"].split("\\n")[0] for node in nodes]
        self.heading = graph["label"]
        self.nodes = dict(zip(names, nodes, strict=True))
        self.edges = {
            (names[e["tail"]], names[e["head"]]): (e["label"].strip(), e.get("style", "solid"))
            for e in graph.get("edges", [])
        }

    def shares(self, name):
        return self.nodes[name]["label"].split("\\n")[1:]


def history_of(stacks):
    history = History()
    history.thread("main")
    history.slot()
    for stack, n_samples in stacks.items():
        history.samples(history.stack(*stack.split(";")), range(n_samples))
    return history


def test_boxes_and_arrows_have_the_known_shares(draw, shop):
    graph = Graph(draw(shop, "a.dot"))
    assert graph.shares("main") == ["total 100.0%"]
    assert graph.shares("parse") == ["total 62.5%", "self 50.0%"]
    assert graph.edges["parse", "copy"] == ("12.5%", "solid")
    assert graph.edges["sort", "copy"] == ("18.8%", "solid")
    assert len(graph.edges) == 8

    greens = [graph.nodes[name]["fillcolor"][3:5] for name in ("main", "parse", "render.py")]
    assert greens[0] < greens[1] < greens[2]
    assert float(graph.nodes["parse"]["fontsize"]) > float(graph.nodes["main"]["fontsize"])


def test_recursion_counts_once_a_sample(draw):
    graph = Graph(draw(history_of({"main;walk;walk;walk": 30, "main": 70}), "a.dot"))
    assert graph.shares("walk") == ["total 30.0%", "self 30.0%"]
    assert graph.edges["walk", "walk"] == ("30.0%", "solid")


def test_calls_through_pruned_functions_are_dashed(draw):
    history = history_of({f"main;rare{i};alloc": 4 for i in range(50)} | {"main": 800})
    graph = Graph(draw(history, "a.dot"))
    assert graph.edges == {("main", "alloc"): ("20.0%", "dashed")}
    assert "2 of 52 functions" in graph.heading
    assert len(Graph(draw(history, "b.dot", "--limit", "0.4%")).nodes) == 52


def test_a_long_chain_of_callers_does_not_crowd_out_the_work(draw):
    chain = ";".join(f"layer{i}" for i in range(200))
    graph = Graph(draw(history_of({f"{chain};work{i}": 10 for i in range(50)}), "a.dot"))
    assert len(graph.nodes) == 80
    assert {"layer0", "layer199", *(f"work{i}" for i in range(50))} < graph.nodes.keys()


def test_names_stay_text(draw, hostile):
    history, names = hostile
    history.samples(history.stack("x" * 4000), range(10))
    picture = ElementTree.fromstring(run("dot", "-Tsvg", draw(history, "a.dot")).stdout)
    boxes = picture.iterfind(".//{*}g[@class='node']")
    labels = {"".join(t.text for t in g.iterfind("{*}text")).split("total ")[0] for g in boxes}
    assert labels == names | {"\ufffd", "x" * 71 + "…" + "x" * 72}


def test_no_samples(draw):
    assert "No samples recorded." in Graph(draw(history_of({}), "a.dot")).heading

"""Real Java and Node applications under load. Each is one process, with no flag but `options`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.stock_programs import Stage, browse, free_port
from harness import SOURCE, TESTS
from harness.profctl import run
from harness.runtimes import Runtime, find_jvm, find_node, installed
from harness.workloads import Process

FILES = TESTS / "workloads/applications"
JARS = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/jakarta-annotation-api.jar"
PATHS = ("/orders/customer7?n=60", "/stacks.md")
Options = Sequence[object]


def start(stage: Stage, runtime: Runtime, *arguments: object) -> Process:
    modules = installed("node-apps/node_modules") or ""
    env = {**os.environ, "NODE_PATH": str(modules), "WITNESS_FOLDER": str(stage.folder)}
    with (stage.folder / "errors").open("w") as errors:
        return stage.record(runtime.program, *arguments, cwd=stage.folder, env=env, stderr=errors)


def compile_java(stage: Stage, source: Path, release: int = 8) -> Path:
    """Returns a class path that is this run's own, since runs go on side by side."""
    classes = stage.folder / "classes"
    run(
        "javac",
        "-J-XX:TieredStopAtLevel=1",
        "--release",
        release,
        "-cp",
        JARS,
        "-d",
        classes,
        source,
    )
    return classes


def tomcat(stage: Stage, jvm: Runtime, options: Options) -> Process:
    classes, port = compile_java(stage, FILES / "Site.java", 11), free_port()
    arguments = ["-cp", f"{JARS}:{classes}", "Site", port, SOURCE / "docs"]
    server = start(stage, jvm, *options, *arguments)
    browse(stage, port, *PATHS)
    return server


def javac(stage: Stage, jvm: Runtime, options: Options) -> Process:
    classes = compile_java(stage, FILES / "Compile.java")
    sources = [FILES / "Compile.java", TESTS / "judge/loads/Torture.java"]
    return start(stage, jvm, *options, "-cp", classes, "Compile", stage.folder, *sources)


def express(stage: Stage, node: Runtime, options: Options) -> Process:
    port = free_port()
    server = start(stage, node, *options, FILES / "site.js", port, SOURCE / "docs")
    browse(stage, port, *PATHS)
    return server


def tsc(stage: Stage, node: Runtime, options: Options) -> Process:
    project = SOURCE / "daemon/query/export/web/assets"
    return start(stage, node, *options, FILES / "compile.js", project)


def java_quarters(stage: Stage, jvm: Runtime, options: Options) -> Process:
    classes = compile_java(stage, FILES / "Quarters.java")
    # The JVM keeps no record of an inlined method that has no call and no safepoint poll.
    apart = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Quarters::*"]
    return start(stage, jvm, *options, *apart, "-cp", classes, "Quarters")


def node_quarters(stage: Stage, node: Runtime, options: Options) -> Process:
    return start(stage, node, *options, FILES / "quarters.js")


class Application(NamedTuple):
    start: Callable[[Stage, Runtime, Options], Process]
    language: str

    def runtime(self, version: str) -> Runtime:
        found = (find_jvm if self.language == "java" else find_node)(version)
        assert found, f"version {version} is not installed; run this under tests/with-tools"
        return found


APPLICATIONS = {
    "tomcat": Application(tomcat, "java"),
    "javac": Application(javac, "java"),
    "express": Application(express, "js"),
    "tsc": Application(tsc, "js"),
}
# Programs in which each of four functions has a quarter of the CPU time.
KNOWN_SPLITS = {
    "java-split": Application(java_quarters, "java"),
    "node-split": Application(node_quarters, "js"),
}
QUARTERS = {
    "java": [f"Quarters.{name}" for name in ("loop", "smallCalls", "stubs", "nativeCode")],
    "js": ["inlined", "smallCalls", "builtins", "garbage"],
}

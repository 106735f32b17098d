"""The programs of runtimes that have a witness. A name such as javac-21 gives the version."""

from bench.runtimes import interpreted
from bench.runtimes.applications import APPLICATIONS, Application, Options, compile_java, start
from bench.stock_programs import Stage
from harness import TESTS
from harness.runtimes import JVM_VERSIONS, NODE_VERSIONS, Runtime
from harness.workloads import Process
from judge.elfutils import is_covered_by_cfi
from judge.managed.hotspot import HotspotStack
from judge.managed.scripts import ScriptStack
from judge.managed.v8 import V8Stack
from judge.native import cfi_stack, native_stack
from judge.stacks import GENERATED, Place
from judge.trial import HOLD_S, Program

LOADS = TESTS / "judge/loads"
TOMCAT = APPLICATIONS["tomcat"]


def java_torture(stage: Stage, jvm: Runtime, options: Options) -> Process:
    classes = compile_java(stage, LOADS / "Torture.java")
    return start(stage, jvm, *options, "-cp", classes, "Torture")


def node_torture(stage: Stage, node: Runtime, options: Options) -> Process:
    return start(stage, node, *options, LOADS / "torture.js")


def is_listed(place: Place) -> bool:
    """Code that has no CFI, such as V8's builtins and regular expressions, is passed over."""
    if place == GENERATED:
        return False
    return not place.file.startswith("/") or is_covered_by_cfi(place)


def program(application: Application, version: str, *flags: str) -> Program:
    stack: HotspotStack | V8Stack = HotspotStack() if application.language == "java" else V8Stack()

    def begin(stage: Stage) -> None:
        runtime = application.runtime(version)
        application.start(stage, runtime, [*stack.options(runtime, stage.folder), *flags])

    # Tomcat's threads wait so often that profd's period grows.
    return Program(begin, [stack], is_listed, HOLD_S * (4 if application is TOMCAT else 1))


def script_program(name: str, language: str) -> Program:
    stack = ScriptStack(language)

    def begin(stage: Stage) -> None:
        interpreted.APPLICATIONS[name](stage, stack.environment(stage.folder))

    if language == "ruby":
        return Program(begin, [stack, cfi_stack], hold_s=4 * HOLD_S)
    return Program(begin, [stack, native_stack])


JAVA, NODE = Application(java_torture, "java"), Application(node_torture, "js")
LOADS_AND_VERSIONS = [
    ("java", JAVA, JVM_VERSIONS),
    ("javac", APPLICATIONS["javac"], JVM_VERSIONS),
    ("tomcat", TOMCAT, JVM_VERSIONS[1:]),
    ("node", NODE, NODE_VERSIONS),
    ("tsc", APPLICATIONS["tsc"], NODE_VERSIONS),
    ("express", APPLICATIONS["express"], NODE_VERSIONS),
]
MANAGED = {
    **{f"{name}-{v}": program(load, v) for name, load, all_ in LOADS_AND_VERSIONS for v in all_},
    **{f"java-interpreted-{v}": program(JAVA, v, "-Xint") for v in JVM_VERSIONS},
    "mediawiki": script_program("mediawiki", "php"),
    "rails": script_program("rails", "ruby"),
    "manuals": script_program("manuals", "perl"),
}
# Those that a run without names judges.
USUAL = [
    *("java-8", "java-17", "java-25", "java-interpreted-21", "javac-11", "javac-25", "tomcat-21"),
    *("node-18", "node-22", "node-26", "tsc-20", "tsc-24", "express-22", "express-26"),
    *("mediawiki", "rails", "manuals"),
]

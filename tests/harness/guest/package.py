"""Makes Debian packages of the build that is under test."""

import re
from pathlib import Path

from harness import BUILD
from harness.profctl import run


def build_package(folder: Path) -> Path:
    """As `make deb` does, but into that folder."""
    run("cpack", "-B", folder, cwd=BUILD, umask=0o022, timeout=600)
    (package,) = folder.glob("*.deb")
    return package


def write_later_version(package: Path, path: Path) -> None:
    """The same files, with "+later" after the version."""
    tree = package.parent / "later"
    run("dpkg-deb", "--raw-extract", package, tree)
    control = tree / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+later", control.read_text()))
    run("dpkg-deb", "--root-owner-group", "-Znone", "--build", tree, path)

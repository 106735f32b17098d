"""The kernels that a guest can boot, as GUEST_KERNEL names them."""

import platform
from pathlib import Path

from harness.profctl import run

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# For each version, the Debian releases that have it, and their packages.
PACKAGES = {
    "5.10": {"bullseye": "linux-image-cloud-amd64"},
    "6.1": {"bookworm": "linux-image-cloud-amd64"},
    "6.12": {"bookworm": "linux-image-6.12-cloud-amd64", "trixie": "linux-image-cloud-amd64"},
}


def download_kernel(release: str, metapackage: str, folder: Path) -> Path:
    """apt gets a folder of its own, so the system's lists stay as they are."""
    (folder / "lists/partial").mkdir(parents=True)
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").stdout
    assert mirrors, "apt's sources have no Debian mirror"
    (folder / "list").write_text(f"deb [signed-by={KEYRING}] {mirrors.split()[0]} {release} main\n")
    options = [
        "-oAPT::Sandbox::User=root",
        f"-oDir::Etc::sourcelist={folder}/list",
        "-oDir::Etc::sourceparts=-",
        f"-oDir::State::lists={folder}/lists",
        f"-oDir::Cache={folder}",
    ]
    run("apt-get", *options, "update", timeout=600)
    needs = run("apt-cache", *options, "depends", f"{metapackage}/{release}").stdout
    name = needs.partition("Depends:")[2].split()[0]
    run("apt-get", *options, "download", name, cwd=folder, timeout=600)
    (kernel,) = folder.glob("*.deb")
    return kernel


def guest_kernel(version: str, folder: Path) -> str:
    """A package of the host's own release, or else another's, which is downloaded to `folder`."""
    packages = PACKAGES[version]
    own = packages.get(platform.freedesktop_os_release().get("VERSION_CODENAME", ""))
    return own or str(download_kernel(*list(packages.items())[-1], folder))

"""Writes container images as files, so that no registry is needed."""

import hashlib
import io
import json
import tarfile
from pathlib import Path


def tar_of(files: dict[str, bytes]) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def write_images(path: Path, images: dict[str, list[Path]], command: list[str]) -> None:
    """Each image has its static programs in its root folder. The file is like that of `docker
    save`, which Docker, Podman and containerd all load."""
    files, manifest = {}, []
    for number, (tag, programs) in enumerate(images.items()):
        layer = tar_of({program.name: program.read_bytes() for program in programs})
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Cmd": command},
            "rootfs": {
                "type": "layers",
                "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"],
            },
        }
        files[f"{number}.tar"], files[f"{number}.json"] = layer, json.dumps(config).encode()
        manifest.append(
            {"Config": f"{number}.json", "RepoTags": [tag], "Layers": [f"{number}.tar"]}
        )
    path.write_bytes(tar_of({**files, "manifest.json": json.dumps(manifest).encode()}))

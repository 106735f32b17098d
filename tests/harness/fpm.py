"""Commands that start Debian's php-fpm in a folder, and that send it a request."""

from pathlib import Path

POOL = """[global]
error_log = {folder}/fpm.log
[www]
listen = {folder}/fpm.sock
pm = static
pm.max_children = 2
clear_env = no
"""


def fpm_command(folder: Path, *settings: str) -> list[object]:
    """`settings` are options that begin with "-d", and lines for the pool."""
    options = [setting for setting in settings if setting.startswith("-d")]
    lines = [setting for setting in settings if setting not in options]
    (config := folder / "fpm.conf").write_text(POOL.format(folder=folder) + "\n".join(lines))
    program = max(Path("/usr/sbin").glob("php-fpm*"))
    return [program, "--nodaemonize", "--allow-to-run-as-root", "--fpm-config", config, *options]


def fastcgi(folder: Path, script: Path, query: str = "") -> list[object]:
    variables = [f"SCRIPT_FILENAME={script}", f"SCRIPT_NAME=/{script.name}", "REQUEST_METHOD=GET"]
    variables += [f"QUERY_STRING={query}", f"REQUEST_URI=/{script.name}?{query}"]
    variables += ["SERVER_NAME=localhost", "REMOTE_ADDR=127.0.0.1", "PATH=/usr/bin"]
    return ["env", "-i", *variables, "cgi-fcgi", "-bind", "-connect", folder / "fpm.sock"]

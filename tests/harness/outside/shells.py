"""Presses Tab in a real bash or zsh."""

import os
import re
import shlex
from pathlib import Path

from harness.terminal import Terminal, without_codes

# Each finds the completion by itself, as after an install. Ctrl-T prints the line and clears it.
BASH_RC = r"""
source /usr/share/bash-completion/bash_completion
bind 'set show-all-if-ambiguous on'; bind 'set page-completions off'
bind -x '"\C-t": printf "<<%s>>\n" "$READLINE_LINE"; READLINE_LINE='
"""
ZSH_RC = r"""
fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath)
autoload -U compinit; compinit -u -D
unsetopt list_ambiguous
show() { print -r "<<$BUFFER>>"; BUFFER= }
zle -N show; bindkey -e; bindkey '^T' show
"""


class Shell(Terminal):
    def __init__(self, name: str, prefix: Path, home: Path, **variables: str) -> None:
        """`prefix` is where profd is installed."""
        (home / f".{name}rc").write_text(
            f"{BASH_RC if name == 'bash' else ZSH_RC}\ncd {shlex.quote(str(home))}; PS1='ready> '\n"
        )
        variables = {
            "HOME": str(home),
            "PATH": f"{home}/bin:{prefix}/bin:{os.defpath}",
            "XDG_DATA_DIRS": f"{prefix}/share",
            **variables,
        }
        super().__init__("-i", program=name, columns=200, rows=200, **variables)
        self.read_until(lambda: "ready> " in self.text)

    def tab(self, typed: str) -> tuple[str, str]:
        """Returns the line as Tab left it, and all that was shown on the way."""
        self.received = b""
        self.press(f"{typed}\t\x14")
        self.read_until(lambda: re.search(r"<<.*>>\n", self.text))
        shown, _, line = without_codes(self.text).rpartition("<<")
        return line.partition(">>")[0].strip(), shown

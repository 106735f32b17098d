"""Reads `--format folded`."""

import re
from collections import Counter


class Folded:
    def __init__(self, text: str) -> None:
        self.counts: Counter[str] = Counter()
        for line in filter(None, text.split("\n")):
            stack, count = line.rsplit(" ", 1)
            self.counts[stack] += int(count)
        self.total = sum(self.counts.values())

    def matching(self, pattern: str) -> int:
        """Samples in whose stack the regular expression is found."""
        return sum(n for stack, n in self.counts.items() if re.search(pattern, stack))

    def count(self, *frames: str) -> int:
        """Samples whose stack has these frames, each directly under the one before."""
        return self.matching(f"(^|;){re.escape(';'.join(frames))}(;|$)")

    def share(self, *frames: str) -> float:
        return self.count(*frames) / max(self.total, 1)

    def whole_share(self) -> float:
        """The share of samples whose stack reached its root."""
        return (self.total - self.count("[truncated]")) / max(self.total, 1)

    def __repr__(self) -> str:
        top = "; ".join(f"<{stack} {n}>" for stack, n in self.counts.most_common(5))
        return f"{self.total} samples, most of them: {top}"

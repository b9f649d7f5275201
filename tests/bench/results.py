"""Takes a row's samples and presents them."""

import math
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from .contestant import Contestant
from .hcom import Hcom
from .process import Command
from .rows import Row, Scale
from .synapse import Synapse

FLOOR = "/bin/true"
HEADER = (
    f"| | Synapse | hcom | Speed-up | `{FLOOR}` | Synapse ÷ `{FLOOR}` | Broker memory |\n"
    "|---|--:|--:|--:|--:|--:|--:|"
)


@dataclass(frozen=True)
class Result:
    row: Row
    seconds: dict[str, list[float]]
    memory: str

    def median(self, name: str) -> float | None:
        return statistics.median(self.seconds[name]) if name in self.seconds else None

    def ratio(self, slower: str, faster: str) -> float | None:
        above, below = self.median(slower), self.median(faster)
        return above / below if above and below else None

    def markdown(self) -> str:
        rate = self.row.is_rate
        cells = [
            self.row.title,
            _figure(self.median(Synapse.name), rate),
            _figure(self.median(Hcom.name), rate),
            _times(self.ratio(Hcom.name, Synapse.name)),
            _figure(None if rate else self.median(FLOOR), False),
            _times(None if rate else self.ratio(Synapse.name, FLOOR)),
            self.memory,
        ]
        return f"| {' | '.join(cells)} |"

    def json(self) -> dict[str, object]:
        return {
            "row": self.row.name,
            "median_seconds": {name: self.median(name) for name in self.seconds},
            "speed_up": self.ratio(Hcom.name, Synapse.name),
            "broker_memory": self.memory,
            "seconds": self.seconds,
        }


def measure(row: Row, tools: Sequence[Contestant], scale: Scale) -> Result:
    floor = Command([FLOOR], {})
    samplers = {tool.name: row.prepare(tool, scale) for tool in tools}
    samplers[FLOOR] = lambda: floor.run().silent()
    names = list(samplers)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for name in names:
        samplers[name]()  # Warms the caches.
    for _ in range(math.ceil(scale.samples * row.share)):
        # Shuffled, so that none always runs in the aftermath of the same other.
        for name in random.sample(names, len(names)):
            seconds[name].append(samplers[name]())
    return Result(row, seconds, "".join(tool.memory() for tool in tools))


def _figure(seconds: float | None, as_rate: bool) -> str:
    if seconds is None:
        return ""
    return f"{1 / seconds:,.0f} a second" if as_rate else f"{seconds * 1000:,.2f} ms"


def _times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:,.1f}x"

"""The results of one run, as a table and a chart."""

import math
import statistics
from dataclasses import dataclass, field
from html import escape

# Each family of peers has a column in the table and a colour in the chart.
COLOURS = {
    "kerf": "#d1242f",
    "PyTorch eager": "#8c959f",
    "torch.compile": "#bf8700",
    "JAX": "#0969da",
    "CUB": "#1a7f37",
}

# A few peers are thousands of times slower, which would squeeze the rest of the chart.
GREATEST_RATIO = 64


@dataclass
class Result:
    """A line of `kerf-bench --json`, and what the peers took."""

    workload: str
    gpu_us: float
    floor_us: float
    launches: int
    limit: float
    device: str
    peers_us: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def times(self) -> dict[str, float]:
        """For each family that ran, its best time."""
        best = {"kerf": self.gpu_us}
        for peer, time in self.peers_us.items():
            family = next(family for family in COLOURS if peer.startswith(family))
            best[family] = min(time, best.get(family, math.inf))
        return best


def families_in(results: list[Result]) -> list[str]:
    return [family for family in COLOURS if any(family in result.times() for result in results)]


def table(results: list[Result]) -> str:
    """Markdown, in microseconds, with the best of each row in bold."""
    families = families_in(results)
    rows = [
        ["Workload", "Floor", "kerf / floor", "Limit", "Launches", *families],
        ["---", *["--:"] * (4 + len(families))],
    ]
    for result in results:
        times = result.times()
        cells = {
            peer: f"**{time:.1f}**" if time == min(times.values()) else f"{time:.1f}"
            for peer, time in times.items()
        }
        rows.append(
            [
                f"`{result.workload}`",
                f"{result.floor_us:.1f}",
                f"{result.gpu_us / result.floor_us:.2f}",
                f"{result.limit:.2f}" if result.limit else "",
                str(result.launches),
                *(cells.get(peer, "") for peer in families),
            ]
        )
    notes = [
        f"- {peer} failed on `{r.workload}`: {why}\n" for r in results for peer, why in r.failures.items()
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + ("\n" if notes else "") + "".join(notes)


def headline(results: list[Result]) -> str:
    """How kerf does against the best peer of each workload that has one."""
    leads = {r.workload: min(r.peers_us.values()) / r.gpu_us for r in results if r.peers_us}
    if not leads:
        return ""
    lost = ", ".join(f"`{name}` ({1 / lead:.2f})" for name, lead in leads.items() if lead < 1)
    mean = statistics.geometric_mean(leads.values())
    return (
        f"Over {len(leads)} workloads, kerf is {mean:.2f} times as fast as the best peer, "
        f"by the geometric mean. It is slower, by these factors, on: {lost or 'none'}.\n"
    )


def chart(results: list[Result]) -> str:
    """SVG: a line for each workload, with a dot at each time over the floor, on a logarithmic scale."""
    left, span, top, step = 190, 560, 50, 18
    ratios = [time / result.floor_us for result in results for time in result.times().values()]
    low, high = (
        math.floor(math.log2(min(1, *ratios))),
        math.ceil(math.log2(min(max(2, *ratios), GREATEST_RATIO))),
    )
    bottom = top + step * len(results)

    def x_of(ratio: float) -> float:
        return round(left + span * (math.log2(min(ratio, GREATEST_RATIO)) - low) / (high - low), 1)

    def text(x: float, y: float, words: str, anchor: str, colour: str = "black") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    parts += [
        text(left + 115 * i, 20, f"● {peer}", "start", COLOURS[peer])
        for i, peer in enumerate(families_in(results))
    ]
    for ratio in (2.0**power for power in range(low, high + 1)):
        colour = "black" if ratio == 1 else "#d0d7de"
        parts.append(f'<path d="M{x_of(ratio)} {top - step}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x_of(ratio), bottom + 15, f"{ratio:g}" + "+" * (ratio == GREATEST_RATIO), "middle"))
    parts.append(text(left + span / 2, bottom + 35, f"time over floor, {results[0].device}", "middle"))
    for i, result in enumerate(results):
        y = top + step * i
        parts.append(text(left - 12, y + 4, result.workload, "end"))
        parts.append(f'<path d="M{left} {y}h{span}" stroke="#eaeef2"/>')
        for peer, time in reversed(result.times().items()):
            parts.append(
                f'<circle cx="{x_of(time / result.floor_us)}" cy="{y}" r="4.5" fill="{COLOURS[peer]}"/>'
            )
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + span + 30}" height="{bottom + 50}"'
    return "\n".join([head + ' font-family="sans-serif" font-size="12">', *parts, "</svg>\n"])

"""Timings as JSON and as a chart."""

import json
import statistics
from collections.abc import Sequence
from html import escape

from transpile.bench.timing import Timing

VERSION = 1


def geometric_mean(timings: Sequence[Timing]) -> float | None:
    ratios = [timing.ratio for timing in timings if not timing.problems]
    return statistics.geometric_mean(ratios) if ratios else None


def as_json(timings: Sequence[Timing], device: str) -> str:
    rows = [
        {
            "file": timing.path.as_posix(),
            "kernel": timing.kernel,
            "target": timing.target,
            "launch": timing.launch,
            "origin": timing.origin,
            "ratio": None if timing.problems else timing.ratio,
            "quartiles": None if timing.problems else timing.spread,
            "original_seconds": timing.original,
            "port_seconds": timing.port,
            "specialized_ratio": timing.specialized_ratio,
            "specialized_seconds": timing.specialized,
            "difference": timing.difference,
            "problems": [str(problem) for problem in timing.problems],
        }
        for timing in timings
    ]
    facts = {"version": VERSION, "device": device, "geometric_mean": geometric_mean(timings), "kernels": rows}
    return json.dumps(facts, indent=1) + "\n"


def as_svg(timings: Sequence[Timing], device: str) -> str:
    """A bar for each ratio, with its quartiles, against a line at 1."""
    timed = [timing for timing in timings if not timing.problems]
    left, width, top, step = 300, 400, 40, 22
    scale = width / max([1.25, *(timing.spread[1] for timing in timed)])
    bottom = top + step * len(timed)
    parts = [
        f'<text x="10" y="22" font-weight="bold">Time of the port ÷ time of the original, on {escape(device)}</text>'
    ]
    for row, timing in enumerate(timed):
        y, (low, high) = top + step * row, timing.spread
        parts += [
            f'<text x="{left - 8}" y="{y + 15}" text-anchor="end">{escape(timing.kernel[:44])}</text>',
            f'<rect x="{left}" y="{y + 3}" width="{timing.ratio * scale:.1f}" height="16" fill="#6b9bd8"/>',
            f'<path d="M{left + low * scale:.1f} {y + 11}H{left + high * scale:.1f}" stroke="#222" stroke-width="2"/>',
            f'<text x="{left + width + 12}" y="{y + 15}">{timing.ratio:.2f}</text>',
        ]
    parts.append(f'<path d="M{left + scale:.1f} {top}V{bottom}" stroke="#222" stroke-dasharray="3"/>')
    size = f'width="{left + width + 60}" height="{bottom + 12}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])

"""Draws F1 against answers a second, from the first table of docs/performance.md.

python -m benchmarks.plot
"""

import itertools
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def points() -> list[tuple[str, float, float]]:
    """Each row's name, F1 and answers a second."""
    lines = (DOCS / "performance.md").read_text(encoding="utf-8").splitlines()
    table = next(rows for is_row, rows in itertools.groupby(lines, lambda line: line[:1] == "|") if is_row)
    cells = [[cell.strip(" *") for cell in row.split("|")[1:4]] for row in list(table)[2:]]
    return [(name.replace("`", ""), float(f1), float(rate.replace(",", ""))) for name, f1, rate in cells]


def main() -> None:
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, f1, rate in points():
        colour = "#c2410c" if name.startswith("spanzoo") else "#475569"
        axes.scatter(rate, f1, 60, colour, zorder=2)
        axes.annotate(name, (rate, f1), (8, 0), textcoords="offset points", va="center", color=colour)
    axes.set(
        xscale="log",
        xlim=(30, 3000),
        ylim=(70, 90),
        yticks=range(70, 91, 5),
        ylabel="F1 on SQuAD 1.1 dev",
        xlabel="answers a second on two CPU cores",
    )
    axes.set_xticks(ticks := [30, 100, 300, 1000, 3000], [f"{tick:,}" for tick in ticks])
    axes.grid(color="#e2e8f0")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed-accuracy.png", dpi=130)


if __name__ == "__main__":
    main()

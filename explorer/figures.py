"""The report's charts, as Plotly's JSON. No text from the data goes into them."""

import random
from typing import Any

import numpy as np

from explorer.analysis import LONGEST_ANSWER

BLUE, ORANGE, GREEN, GREY = "#3b6fd4", "#e8833a", "#1d9a6c", "#8993a4"
_DOTS = 1500  # more would only hide the curve, and slow the page

Figure = dict[str, Any]
_PERCENT = {"range": [-4, 104]}


def figures(report: dict[str, Any]) -> dict[str, Figure]:
    """Each chart by its title."""
    charts = {
        "The distribution of F1": _distribution(report["f1_distribution"]),
        "F1 by question word": _question_words(report["f1_by_question_word"]),
        "Answer lengths": _length_bars(np.array(report["answer_lengths"])),
        "Predicted against true length": _length_grid(np.array(report["answer_lengths"])),
        "F1 against the answer's position": _trend(report, "position", "Words before the true answer"),
        "F1 against the answer's length": _trend(report, "length", "Words in the true answer"),
        "Context lengths": _histogram(report["context_lengths"], "Words in the context"),
        "Where true answers end": _histogram(report["answer_ends"], "Words up to the answer's end"),
    }
    if report["calibration"]:
        charts["Score against accuracy"] = _calibration(report["calibration"])
        charts["How the scores are spread"] = _scores(report["questions"])
    return charts


def _figure(data: list[dict], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
    axis = {"gridcolor": "#edf0f4", "zeroline": False, "automargin": True}
    shared = {
        "font": {"family": "Inter, system-ui, sans-serif", "size": 12, "color": "#3d4757"},
        "margin": {"l": 56, "r": 12, "t": 28, "b": 48, "pad": 4},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "showlegend": any("name" in trace for trace in data),
        "colorway": [BLUE, ORANGE],
    }
    return {"data": data, "layout": shared | {"xaxis": axis | x, "yaxis": axis | y} | layout}


def _axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 8}} | options


def _distribution(counts: dict[str, Any]) -> Figure:
    values = np.array([counts["zero"], *counts["tenths"], counts["one"]])
    bars = {
        "type": "bar",
        "x": [-10, *range(5, 100, 10), 110],  # exactly 0 and exactly 100 stand apart
        "y": (100 * values / values.sum()).tolist(),
        "marker": {"color": [ORANGE, *[BLUE] * 10, GREEN]},
        "texttemplate": "%{y:.1f}",
        "textposition": "outside",
        "cliponaxis": False,
    }
    ticks = {"tickvals": [-10, 20, 40, 60, 80, 110], "ticktext": ["= 0", "20", "40", "60", "80", "= 100"]}
    return _figure([bars], _axis("F1", showgrid=False, **ticks), _axis("% of questions"))


def _question_words(rows: list[dict]) -> Figure:
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [row["f1"] for row in rows],
        "y": [f"{row['word']} ({row['count']:,}) " for row in rows],
        "texttemplate": "%{x:.1f}",
    }
    return _figure([bars], _axis("F1", range=[0, 100]), {"autorange": "reversed"})


def _length_axis(title: str) -> dict[str, Any]:
    ticks = list(range(0, LONGEST_ANSWER + 1, 3))
    return _axis(title, tickvals=ticks, ticktext=[*map(str, ticks[:-1]), f"{ticks[-1]}+"], showgrid=False)


def _length_bars(counts: np.ndarray) -> Figure:
    sides = ("True", 0, GREEN), ("Predicted", 1, ORANGE)
    bars = [
        {"type": "bar", "name": name, "y": counts.sum(axis).tolist(), "marker": {"color": color}}
        for name, axis, color in sides
    ]
    return _figure(bars, _length_axis("Words in the answer"), _axis("Questions"))


def _length_grid(counts: np.ndarray) -> Figure:
    powers = list(range(len(str(counts.max()))))
    grid = {
        "type": "heatmap",
        "z": np.ma.log10(counts).tolist(),  # None where the count is 0
        "customdata": counts.tolist(),
        "hovertemplate": "true %{x}, predicted %{y}: %{customdata} questions<extra></extra>",
        "hoverongaps": False,
        "colorscale": [[0, "#e6edfb"], [0.55, BLUE], [1, "#101f47"]],
        "colorbar": {
            "tickvals": powers,
            "ticktext": [f"{10**p:,}" for p in powers],
            "thickness": 10,
            "outlinewidth": 0,
        },
        "xgap": 1,
        "ygap": 1,
    }
    return _figure([grid], _length_axis("Words in the true answer"), _length_axis("Words in the prediction"))


def _trend(report: dict[str, Any], measure: str, title: str) -> Figure:
    x, f1, margin = (np.array(report[f"f1_by_{measure}"][key]) for key in ("x", "f1", "margin"))
    points = [(each[f"true_{measure}"], 100 * each["f1"]) for each in report["questions"]]
    points = [point for point in points if point[0] is not None and point[0] <= x[-1]]
    points = random.Random(0).sample(points, min(len(points), _DOTS))
    dots = {
        "name": f"{len(points):,} questions",
        "mode": "markers",
        "x": [at for at, _ in points],
        "y": [score for _, score in points],
        "marker": {"color": BLUE, "size": 5, "opacity": 0.25},
    }
    band = {
        "name": "95% interval",
        "mode": "none",
        "x": [*x, *x[::-1]],
        "y": np.clip([*(f1 + margin), *(f1 - margin)[::-1]], 0, 100).tolist(),
        "fill": "toself",
        "fillcolor": "rgba(232, 131, 58, 0.22)",
        "hoverinfo": "skip",
    }
    curve = {
        "name": "Smoothed mean",
        "mode": "lines",
        "x": [*x],
        "y": [*f1],
        "line": {"color": ORANGE, "width": 3},
    }
    return _figure([dots, band, curve], _axis(title), _axis("F1", **_PERCENT))


def _histogram(histogram: dict[str, Any], title: str) -> Figure:
    width = histogram["width"]
    bars = {"type": "bar", "y": histogram["counts"], "x0": (width - 1) / 2, "dx": width}
    return _figure([bars], _axis(title), _axis("Questions"), bargap=0.08)


def _calibration(rows: list[dict]) -> Figure:
    scores = [row["score"] for row in rows]
    lines = [
        {"name": name, "mode": "lines+markers", "x": scores, "y": [row[key] for row in rows]}
        for name, key in (("Exact match", "exact_match"), ("F1", "f1"))
    ]
    ideal = {
        "name": "Calibrated",
        "mode": "lines",
        "x": [0, 1],
        "y": [0, 100],
        "line": {"color": GREY, "dash": "dot"},
    }
    return _figure([*lines, ideal], _axis("The reader's score", range=[0, 1]), _axis("%", **_PERCENT))


def _scores(questions: list[dict]) -> Figure:
    bars = []
    for name, exact, color in (("Exact", 1, GREEN), ("Not exact", 0, ORANGE)):
        scores = [min(each["score"] or 0, 1) for each in questions if each["exact_match"] == exact]
        counts = np.histogram(scores, 20, (0, 1))[0].tolist()
        bars.append(
            {"type": "bar", "name": name, "y": counts, "x0": 0.025, "dx": 0.05, "marker": {"color": color}}
        )
    return _figure(bars, _axis("The reader's score"), _axis("Questions"), barmode="stack", bargap=0.08)

"""A report as one HTML file that needs nothing else."""

import base64
import math
from collections.abc import Iterable
from html import escape

import cv2
import numpy as np

from barncount.inference.counting import count_picture
from barncount.inference.ensemble import Ensemble
from barncount.inference.overlay import caption_of, draw_count
from barncount.vision.boxes import centres
from barncount.vision.picture import Picture, encode_jpeg
from barncount_training.evaluation.predictions import Prediction
from barncount_training.evaluation.report import Report

_WORST = 8
_PLOT, _MARGIN = 400, 50
_LABEL_COLOUR = (255, 200, 0)
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; text-align: right; border-bottom: 1px solid #ddd }
th:first-child { text-align: left; white-space: nowrap }
svg { width: 100%; max-width: 30rem; font-size: 13px }
line { stroke: #ddd }
circle { fill: #1769aa; opacity: .55 }
.pictures { display: grid; gap: 1rem }
@media (min-width: 50rem) { .pictures { grid-template-columns: 1fr 1fr } }
figure { margin: 0; overflow-wrap: anywhere }
img { width: 100% }
"""


def render(report: Report, dataset: str) -> str:
    title = escape(f"{report.ensemble.label} on {dataset}")
    facts = "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in report.facts.items())
    worst = sorted(report.predictions, key=_relative_error, reverse=True)[:_WORST]
    figures = "".join(_figure(each, report.ensemble) for each in worst if each.error)
    return f"""\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>{_STYLE}</style>
<h1>{title}</h1>
<p>{escape(facts)}</p>
<div class="wide">{_table(report)}</div>
<h2>Counted against labelled</h2>
{_plot(report.predictions)}
<h2>The worst pictures</h2>
<p>{"Yellow dots are the labels." if figures else "Every count is right."}</p>
<div class="pictures">{figures}</div>
</html>
"""


def _relative_error(prediction: Prediction) -> float:
    return abs(prediction.error) / max(len(prediction.example.boxes), 1)


def _table(report: Report) -> str:
    def row(heading: str, tag: str, cells: Iterable[str]) -> str:
        rest = "".join(f"<{tag}>{cell}</{tag}>" for cell in cells)
        return f"<tr><th>{escape(heading)}</th>{rest}</tr>\n"

    names = list(report.overall)
    rows = [
        row(heading, "td", (f"{round(figures[name], 3):g}" for name in names))
        for heading, figures in report.rows().items()
    ]
    return f"<table>\n{row('', 'th', (n.replace('_', ' ') for n in names))}{''.join(rows)}</table>"


def _plot(predictions: list[Prediction]) -> str:
    most = max(5, *(max(p.count, len(p.example.boxes)) for p in predictions))
    power = 10 ** math.floor(math.log10(most / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 8 >= most)
    top: int = math.ceil(most / step) * step

    def x(count: float) -> float:
        return round(_MARGIN + count / top * _PLOT, 1)

    def y(count: float) -> float:
        return round(10 + (1 - count / top) * _PLOT, 1)

    parts = [
        f'<line x1="{x(tick)}" x2="{x(tick)}" y1="{y(0)}" y2="{y(top)}"/>'
        f'<line x1="{x(0)}" x2="{x(top)}" y1="{y(tick)}" y2="{y(tick)}"/>'
        f'<text x="{x(tick)}" y="{y(0) + 18}" text-anchor="middle">{tick}</text>'
        f'<text x="{x(0) - 6}" y="{y(tick) + 4}" text-anchor="end">{tick}</text>'
        for tick in range(0, top + 1, step)
    ]
    parts += [
        f'<circle cx="{x(len(p.example.boxes))}" cy="{y(p.count)}" r="4">'
        f"<title>{escape(p.example.path.name)}</title></circle>"
        for p in predictions
    ]
    return f"""\
<svg viewBox="0 0 {x(top) + 20} {y(0) + 40}" role="img" aria-label="Counted against labelled">
<path d="M{x(0)} {y(0)}L{x(top)} {y(top)}" stroke="#888"/>
<text x="{x(top / 2)}" y="{y(0) + 36}" text-anchor="middle">labelled</text>
<text transform="translate(12 {y(top / 2)}) rotate(-90)" text-anchor="middle">counted</text>
{"".join(parts)}
</svg>"""


def _figure(prediction: Prediction, ensemble: Ensemble) -> str:
    example = prediction.example
    picture = Picture.open(example.path)
    result = count_picture(picture, ensemble)  # Again, so that no run holds every density map.
    caption = caption_of(result.count, ensemble.species, result.reason)
    drawn = draw_count(picture, caption, result.marks)
    for point in (centres(example.boxes) * drawn.shape[1] / example.size[0]).astype(np.int32):
        cv2.circle(drawn, point.tolist(), max(drawn.shape) // 240, _LABEL_COLOUR, -1, cv2.LINE_AA)
    jpeg = base64.b64encode(encode_jpeg(drawn)).decode()
    text = escape(f"{example.path.name}: {prediction.count} counted, {len(example.boxes)} labelled")
    return (
        f'<figure><img alt="" src="data:image/jpeg;base64,{jpeg}">'
        f"<figcaption>{text}</figcaption></figure>\n"
    )

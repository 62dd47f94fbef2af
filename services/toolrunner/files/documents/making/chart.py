"""A .png chart of a table: the first column labels the rows, and each column of numbers is a series."""

import math

from reportlab.graphics import renderPDF
from reportlab.graphics.charts.barcharts import VerticalBarChart
from reportlab.graphics.charts.legends import Legend
from reportlab.graphics.charts.linecharts import HorizontalLineChart
from reportlab.graphics.shapes import Drawing, String
from reportlab.lib.colors import HexColor

from gateway.toolrunner.files.documents.formats import RefusedError
from gateway.toolrunner.files.documents.making.blocks import Block, number
from gateway.toolrunner.files.documents.making.pages import FONT, missing_letters
from gateway.toolrunner.files.documents.pdf import draw

_COLOURS = [HexColor(each) for each in ("#2f6db5", "#e08a1e", "#3c9a5f", "#c9443c", "#8663b8", "#666666")]
_MAX_BARS = 24
_WIDTH, _HEIGHT = 640, 400


def chart(blocks: list[Block]) -> tuple[bytes, str]:
    """The picture, and a note that says what it shows."""
    heads, *rows = next((block.rows for block in blocks if block.rows), [[]])
    labels, *columns = zip(*rows, strict=True) if rows else [()]
    series = [
        (head, values) for head, cells in zip(heads[1:], columns, strict=False) if (values := _numbers(cells))
    ][: len(_COLOURS)]
    if not series:
        raise RefusedError("a chart needs CSV with a heading row, labels first and then plain numbers")
    title = next((block.text for block in blocks if block.heading), "")
    drawing = Drawing(_WIDTH, _HEIGHT)
    drawing.add(String(_WIDTH / 2, _HEIGHT - 26, title[:70], fontName=FONT, fontSize=16, textAnchor="middle"))
    drawing.add(_plot(labels, [values for _, values in series]))
    drawing.add(legend := Legend())
    legend.x, legend.y, legend.fontName, legend.columnMaximum = 70, _HEIGHT - 38, FONT, 1
    legend.alignment = "right"
    legend.colorNamePairs = [(colour, head[:20]) for colour, (head, _) in zip(_COLOURS, series, strict=False)]
    picture = draw(renderPDF.drawToString(drawing), 1, dpi=144)
    drawn = [head for head, _ in series]
    left_out = ", ".join(head for head in heads[1:] if head not in drawn)
    note = f" It charts {', '.join(drawn)} by {heads[0]}." + f" Left out: {left_out}." * bool(left_out)
    return picture, note.replace("\n", " ") + missing_letters(title + "".join(labels))


def _numbers(cells: tuple[str, ...]) -> list[float | None]:
    """Nothing, unless each cell is a number or empty."""
    values = [number(cell.removesuffix("%")) for cell in cells]
    count = len(values) - values.count(None)
    return values if count and count == sum(bool(cell.strip()) for cell in cells) else []


def _plot(labels: tuple[str, ...], series: list[list[float | None]]) -> object:
    is_bars = len(labels) <= _MAX_BARS
    plot = VerticalBarChart() if is_bars else HorizontalLineChart()
    plot.x, plot.y, plot.width, plot.height = 80, 85, _WIDTH - 105, _HEIGHT - 150
    plot.data = series
    for index, colour in enumerate(_COLOURS[: len(series)]):
        if is_bars:
            plot.bars[index].fillColor, plot.bars[index].strokeColor = colour, None
        else:
            plot.lines[index].strokeColor, plot.lines[index].strokeWidth = colour, 1.5
    step = math.ceil(len(labels) / _MAX_BARS)
    across, up = plot.categoryAxis, plot.valueAxis
    across.categoryNames = ["" if index % step else label[:20] for index, label in enumerate(labels)]
    across.labels.angle, across.labels.boxAnchor, across.labelAxisMode = 35, "ne", "low"
    across.visibleTicks, up.forceZero, up.visibleGrid, up.rangeRound = False, is_bars, True, "both"
    up.gridStrokeColor, up.labelTextFormat = HexColor("#dddddd"), "%.12g"
    across.labels.fontName = up.labels.fontName = FONT
    return plot

"""A booster's first tree as an outline: each answer is indented under its question."""

from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib.axes import Axes

from trialbook.data.table import Table
from trialbook.inspection.boosted import Node
from trialbook.lists import joined
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import class_name, shorten, wrap
from trialbook.reporting.plots.style import FAINT, INK, MUTED, SMALL, WIDTH, class_colour
from trialbook.reporting.plots.tiles import Panel

_LEVELS = 4  # of splits; deeper ones are summed up
_INDENT = 0.2
_LINE = 0.19
_EDGE = 0.08
_NAME_WIDTH = 1.3
_MOST_LEVELS_NAMED = 4  # of a category


@dataclass(frozen=True)
class _Line:
    depth: int
    text: str
    colour: str


def first_tree(root: Node | None, table: Table, scored: int | None) -> Chart | None:
    """Draw the tree, if there is one. `scored` is the class whose score it adds to."""
    if root is None:
        return None
    caption = (
        "Follow the answers down to a number, which is added to the score for "
        f"{class_name(table, scored)}. A missing value takes the answer that is marked so."
    )
    if root.depth > _LEVELS:
        caption += f" These are the first {_LEVELS} levels of a tree with {root.leaves:,} leaves."
    lines = list(_outline(root, 0, "", class_colour(scored or 0)))

    def draw(axes: Axes) -> None:
        axes.set(xlim=(0, WIDTH - 2 * _EDGE), ylim=(len(lines) - 0.5, -0.5))
        axes.set_axis_off()
        for place, line in enumerate(lines):
            axes.text(
                line.depth * _INDENT, place, line.text, size=SMALL, color=line.colour, va="center"
            )
        for depth in range(max(line.depth for line in lines)):
            places = [place for place, line in enumerate(lines) if line.depth > depth]
            tops = [place - 0.5 for place in places]
            bottoms = [place + 0.5 for place in places]
            axes.vlines([(depth + 0.3) * _INDENT] * len(places), tops, bottoms, color=FAINT, lw=1)

    panel = Panel(draw, len(lines) * _LINE, left=_EDGE, bottom=0, right=_EDGE)
    return Chart("The first tree", caption, [panel])


def question(node: Node) -> str:
    """Write a split as a question. A category is described by its shorter side."""
    feature = shorten(node.feature, _NAME_WIDTH, SMALL)
    if node.before is not None:
        return f"{feature} before {str(node.before).removesuffix(' 00:00:00')}?"
    if node.below is not None:
        return f"{feature} < {node.below:.6g}?"
    if not node.others:
        return f"{feature} has a value?"
    if len(node.others) < len(node.among) or not node.among:
        return f"{feature} is not {_some(node.others)}?"
    return f"{feature} is {_some(node.among)}?"


def _some(levels: tuple[str, ...]) -> str:
    names = [shorten(level, _NAME_WIDTH, SMALL) for level in levels[:_MOST_LEVELS_NAMED]]
    if len(levels) > len(names):
        names.append(f"{len(levels) - len(names):,} more")
    return joined(names, "or")


def _outline(node: Node, depth: int, answer: str, raising: str) -> Iterator[_Line]:
    """`answer` led to the node, and `raising` is the colour of a leaf that raises the score."""
    if node.value is not None:
        yield _Line(depth, f"{answer}{node.value:+z.3f}", raising if node.value > 0 else MUTED)
        return
    if depth == _LEVELS:
        yield _Line(depth, f"{answer}… {node.leaves:,} leaves", MUTED)
        return
    for text in wrap(answer + question(node), WIDTH - 2 * _EDGE - depth * _INDENT, SMALL):
        yield _Line(depth, text, INK)
    answers = ("yes or missing: ", "no: ") if node.missing_is_yes else ("yes: ", "no or missing: ")
    for branch, said in zip(node.branches, answers, strict=True):
        yield from _outline(branch, depth + 1, said, raising)

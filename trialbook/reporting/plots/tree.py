"""A booster's first tree, from its root on the left to its leaves on the right."""

from itertools import count

from trialbook.data.table import Table
from trialbook.inspection.boosted import Node
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import class_name, shorten, wrap
from trialbook.reporting.plots.style import FAINT, INK, MUTED, SECOND, class_colour

_LEVELS = 4  # of splits; deeper ones are summed up
_BOX, _STEP, _ROW = 1.45, 2.15, 0.42  # inches: a box's text, a level, a leaf
_SIZE = 8


def first_tree(root: Node, table: Table, scored: int | None) -> Chart:
    """`scored` is the class whose score the tree adds to."""
    depth, ends = _extent(root, 0)
    caption = (
        f"A leaf's value is added to the score for {class_name(table, scored)}. At each split the "
        "upper branch is yes, and the heavy branch is the one that missing values take."
    )
    if ends < root.leaves:
        caption += f" These are the first {_LEVELS} levels of a tree with {root.leaves:,} leaves."
    panel = (depth * _STEP + 1.1, ends * _ROW + 0.15)
    chart = Chart("The first tree", caption, panel, left=0.05, bottom=0)
    (axes,) = chart.axes
    axes.set(xlim=(0, panel[0]), ylim=(ends - 0.4, -0.6))
    axes.set_axis_off()
    rows = count()

    def place(node: Node, level: int) -> float:
        """Draw a node and all that hangs from it, and give its height."""
        x = level * _STEP
        edge = FAINT
        if node.value is not None:
            y = float(next(rows))
            text = f"{node.value:+z.3f}"
            edge = class_colour(scored or 0) if node.value > 0 else SECOND
        elif level == _LEVELS:
            y = float(next(rows))
            text = f"… {node.leaves:,} leaves"
        else:
            heights = [place(branch, level + 1) for branch in node.branches]
            y = sum(heights) / 2
            text = question(node)
            edge = INK
            fork = x + _BOX + 0.15
            axes.plot([x, fork], [y, y], color=SECOND, lw=1)
            for height, is_yes in zip(heights, (True, False), strict=True):
                takes_missing = is_yes == node.missing_is_yes
                colour, weight = (INK, 1.8) if takes_missing else (SECOND, 1.0)
                axes.plot([fork, fork, x + _STEP], [y, height, height], color=colour, lw=weight)
                word = ("yes" if is_yes else "no") + ", missing" * takes_missing
                offset, align = (-0.06, "bottom") if is_yes else (0.1, "top")
                right = x + _STEP - 0.1
                axes.text(right, height + offset, word, size=7, color=MUTED, ha="right", va=align)
        box = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": edge}
        axes.text(x, y, text, size=_SIZE, va="center", bbox=box)
        return y

    place(root, 0)
    return chart


def question(node: Node) -> str:
    """A category is described by its shorter side, as far as three lines allow."""
    feature = shorten(node.feature, _BOX, _SIZE)
    if node.before is not None:
        return f"{feature}\nbefore {str(node.before).removesuffix(' 00:00:00')}"
    if node.below is not None:
        return f"{feature}\n< {node.below:.6g}"
    if not node.others:
        return f"{feature}\nhas a value"
    turned = len(node.others) < len(node.among) or not node.among
    verb, levels = ("is not", node.others) if turned else ("is", node.among)
    for named in range(min(len(levels), 6), 0, -1):
        words = [shorten(level, _BOX - 0.1, _SIZE) for level in levels[:named]]
        *first, last = words + [f"{len(levels) - named:,} more"] * (named < len(levels))
        lines = wrap(f"{verb} {', '.join(first)}{' or ' * bool(first)}{last}", _BOX, _SIZE)
        if len(lines) <= 3:
            break
    return "\n".join([feature, *lines])


def _extent(node: Node, level: int) -> tuple[int, int]:
    """The deepest level that is drawn, and the number of ends."""
    if not node.branches or level == _LEVELS:
        return level, 1
    depths, ends = zip(*(_extent(branch, level + 1) for branch in node.branches), strict=True)
    return max(depths), sum(ends)

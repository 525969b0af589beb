"""A booster's first tree, from its root on the left to its leaves on the right."""

from itertools import count

from trialbook.evaluation.boosted import Node
from trialbook.plots.lettering import shorten
from trialbook.plots.sheet import Sheet
from trialbook.plots.style import FAINT, INK, MUTED, SECOND, class_colour
from trialbook.tables.table import Table

_LEVELS = 4  # of splits; deeper ones are summed up
_BOX, _STEP, _ROW = 1.45, 2.15, 0.42  # inches: a box's text, a level, a leaf
_SIZE = 8


def first_tree(root: Node, table: Table, scored: int) -> Sheet:
    """`scored` is the class whose score the tree adds to."""
    depth, ends = _extent(root, 0)
    caption = (
        f"A leaf's value is added to the score of {table.classes[scored]!r}. At each split the "
        "upper branch is yes, and the heavy branch is the one that missing values take."
    )
    if ends < root.leaves:
        caption += f" These are the first {_LEVELS} levels of a tree with {root.leaves:,} leaves."
    panel = (depth * _STEP + 1.1, ends * _ROW + 0.1)
    sheet = Sheet("The first tree", caption, panel, left=0.05, bottom=0)
    (axes,) = sheet.axes
    axes.set(xlim=(0, panel[0]), ylim=(ends - 0.4, -0.6))
    axes.set_axis_off()
    rows = count()

    def place(node: Node, level: int) -> float:
        """Draw a node and all that hangs from it, and give its height."""
        x, edge = level * _STEP, FAINT
        if node.value is not None:
            y, text = float(next(rows)), f"{node.value:+.3f}"
            edge = class_colour(scored) if node.value > 0 else SECOND
        elif level == _LEVELS:
            y, text = float(next(rows)), f"… {node.leaves:,} leaves"
        else:
            heights = [place(branch, level + 1) for branch in node.branches]
            y, text, edge = sum(heights) / 2, question(node), INK
            fork = x + _BOX + 0.15
            for height, is_yes in zip(heights, (True, False), strict=True):
                takes_missing = is_yes == node.missing_is_yes
                look = {"color": INK, "lw": 1.8} if takes_missing else {"color": SECOND, "lw": 1}
                axes.plot([x, fork, fork, x + _STEP], [y, y, height, height], **look)
                word = ("yes" if is_yes else "no") + ", missing" * takes_missing
                offset, align = (-0.06, "bottom") if is_yes else (0.1, "top")
                right = x + _STEP - 0.1
                axes.text(right, height + offset, word, size=7, color=MUTED, ha="right", va=align)
        box = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": edge}
        axes.text(x, y, text, size=_SIZE, va="center", bbox=box)
        return y

    place(root, 0)
    return sheet


def question(node: Node) -> str:
    if node.below is not None:
        test = f"< {node.below:.6g}"
    elif len(node.among) > 2:
        test = f"is {shorten(node.among[0], _BOX - 0.8, _SIZE)} or {len(node.among) - 1} more"
    elif node.among:
        each = (_BOX - 0.35) / len(node.among)
        test = "is " + " or ".join(shorten(level, each, _SIZE) for level in node.among)
    else:
        test = "is none of its values"
    return f"{shorten(node.feature, _BOX, _SIZE)}\n{test}"


def _extent(node: Node, level: int) -> tuple[int, int]:
    """The deepest level that is drawn, and the number of ends."""
    if not node.branches or level == _LEVELS:
        return level, 1
    depths, ends = zip(*(_extent(branch, level + 1) for branch in node.branches), strict=True)
    return max(depths), sum(ends)

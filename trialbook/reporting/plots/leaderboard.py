"""The leaderboard, with its intervals."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import fitted
from trialbook.reporting.plots.style import FAINT, INK, MAIN, SECOND, SMALL, dots
from trialbook.reporting.plots.ticks import name_rows, room_beside
from trialbook.reporting.plots.tiles import Panel
from trialbook.selection.leaderboard import Leaderboard, LeaderboardRow

_LOOKS = {
    "best": dots(INK, "D", 7),
    "tied": dots(MAIN, size=6),
    "unclear": dots(MAIN, size=6, hollow=True),
    "worse": dots(SECOND, "s", 5),
}


def leaderboard_picture(board: Leaderboard) -> Chart:
    names = fitted([standing.family for standing in board.standings])
    distant = _distant(board)
    lower_is_better = board.metric.sign > 0
    caption = (
        f"{'Lower' if lower_is_better else 'Higher'} is better, and a bar is a 95% interval. The "
        "verdicts compare families fold by fold, so one can be worse although its bar overlaps "
        "the best one's."
    )
    if distant:
        caption += " An arrow is off the scale."

    def draw(axes: Axes) -> None:
        axes.axvline(board.standings[0].score, color=FAINT, linewidth=1)
        beside = axes.get_yaxis_transform()
        for place, standing in enumerate(board.standings):
            look = _LOOKS[standing.verdict]
            if standing is distant:
                edge, arrow = (0.97, ">") if lower_is_better else (0.03, "<")
                axes.plot(edge, place, transform=beside, scalex=False, **dots(SECOND, arrow, 7))
            else:
                axes.plot([standing.low, standing.high], [place, place], color=look["color"])
                axes.plot(standing.score, place, **look)
            axes.text(1.04, place, standing.verdict, size=SMALL, va="center", transform=beside)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.spines["left"].set_visible(False)
        name_rows(axes, names)

    label = f"cross-validated {board.metric.title}"
    panel = Panel(draw, 0.26 * len(names), x_label=label, left=room_beside(names), right=0.65)
    return Chart("Leaderboard", caption, [panel])


def _distant(board: Leaderboard) -> LeaderboardRow | None:
    """Find the last, if it trails so far that the others would be squashed to make room for it."""
    *others, last = board.standings
    low = min(standing.low for standing in others)
    high = max(standing.high for standing in others)
    return last if max(last.low - high, low - last.high) > high - low > 0 else None

"""The leaderboard, with its intervals."""

from trialbook.reporting.plots.chart import Chart, room_beside
from trialbook.reporting.plots.style import FAINT, INK, MAIN, SECOND, dots
from trialbook.rounding import shown
from trialbook.selection.leaderboard import Leaderboard, LeaderboardRow

_LOOKS = {"best": dots(INK, "D", 8), "tied": dots(MAIN, size=7), "worse": dots(SECOND, "s", 6)}


def leaderboard_picture(board: Leaderboard) -> Chart:
    names = [standing.family for standing in board.standings]
    chart = Chart(
        "Leaderboard",
        "Bars are 95% intervals. The verdicts compare families fold by fold, "
        "so one can be worse although its bar overlaps the best one's."
        + " An arrow is off the scale."
        * (_distant(board) is not None),
        (3.6, 0.32 * len(names)),
        left=room_beside(names),
        right=1.1,
    )
    (axes,) = chart.axes
    axes.axvline(board.standings[0].score, color=FAINT, linewidth=1)
    beside = axes.get_yaxis_transform()
    distant = _distant(board)
    for place, standing in enumerate(board.standings):
        look = _LOOKS[standing.verdict]
        if standing is distant:
            edge, arrow = (0.98, ">") if board.metric.sign > 0 else (0.02, "<")
            axes.plot(edge, place, transform=beside, scalex=False, **dots(SECOND, arrow, 8))
        else:
            axes.plot([standing.low, standing.high], [place, place], color=look["color"])
            axes.plot(standing.score, place, **look)
        words = f"{shown(standing.score, 3)}  {standing.verdict}"
        axes.text(1.03, place, words, va="center", transform=beside)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.spines["left"].set_visible(False)
    chart.name_rows(axes, names)
    better = "lower" if board.metric.sign > 0 else "higher"
    chart.label(axes, f"cross-validated {board.metric.title} ({better} is better)")
    return chart


def _distant(board: Leaderboard) -> LeaderboardRow | None:
    """The last, if it trails so far that the others would be squashed to make room for it."""
    *others, last = board.standings
    low = min(each.low for each in others)
    high = max(each.high for each in others)
    return last if max(last.low - high, low - last.high) > high - low > 0 else None

"""What a page says, apart from how it looks: an opening for anyone, then sections for an analyst.

The HTML report, the terminal and MLflow's description are all written from these types.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from trialbook.errors import Notice

Tone = Literal["good", "caution", "bad"]
Role = Literal["history", "forecast", "low", "high", "quantile", "level", "part"]


@dataclass(frozen=True)
class Picture:
    name: str  # of its file, without the ending
    title: str
    caption: str
    panels: list[bytes]  # PNG images, each as wide as a phone
    key: bytes | None = None  # a legend or a colour scale


@dataclass
class Drawn:
    """What was written into a run's folder, for its page to show."""

    pictures: dict[str, Picture] = field(default_factory=dict)  # by their files' stems
    tables: list[str] = field(default_factory=list)  # the files' names
    warnings: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str  # the value as it is written
    stressed: bool = False


@dataclass(frozen=True)
class Bars:
    """A few scores side by side, drawn by the page itself."""

    title: str
    bars: Sequence[Bar]


@dataclass(frozen=True)
class Grid:
    """A table. On a narrow screen, each row of a wide one becomes a card."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Terms:
    """Meanings by term. The page adds those of the glossary by itself."""

    meanings: Mapping[str, str]
    repeated: Collection[str] = ()  # an earlier section has these, so a printed page omits them


@dataclass(frozen=True)
class Commands:
    lines: Sequence[str]


# A text is a paragraph. None stands for something that a run lacks, and is left out.
Block = str | Picture | Bars | Grid | Bullets | Terms | Commands | None


@dataclass(frozen=True)
class Answer:
    """One of the opening's questions. Its sentences use no term of statistics or of ours."""

    key: str  # the element's id
    question: str
    sentences: Sequence[str]  # each starts a line
    blocks: Sequence[Block] = ()  # shown under the sentences, in the report alone


@dataclass(frozen=True)
class Opening:
    headline: str
    tone: Tone
    answers: Sequence[Answer]  # one that has no sentences is left out

    @property
    def answered(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.sentences]


@dataclass(frozen=True)
class Section:
    """One of the analyst's questions, folded until it is opened. An empty one is left out."""

    key: str  # the element's id
    question: str
    blocks: Sequence[Block]


class StepColumn(TypedDict):
    role: Role
    heading: str


class View(TypedDict):
    """One series or total. An empty text stands for a fact that it lacks."""

    name: str
    facts: list[str]
    note: int  # its place among the notes
    # For each column its steps' values, with commas between and nan for none. A column of coming
    # steps ends with their total, or is empty. A view that the page has no room for has no columns.
    numbers: list[str]
    decimals: int  # that they are written with


class Views(TypedDict):
    """What explorer.js reads. The page opens on the first view."""

    time: str  # the heading of the steps
    past: list[str]  # the times of the history's steps
    coming: list[str]
    recent: int  # steps of the history, that the picture opens with
    whole: str  # the words of the switch that draws them all
    columns: list[StepColumn]  # the history first
    band: str  # its name in the picture's key
    facts: list[str]  # their headings
    notes: list[str]
    views: list[View]


@dataclass(frozen=True)
class Explorer:
    """Series and totals to pick from. It is the only part of any page that has a script."""

    question: str
    follows: str  # the key of the answer that it stands under
    data: Views
    without_script: Sequence[Block]  # what stands in its place where scripts are off


@dataclass(frozen=True)
class Page:
    title: str
    opening: Opening
    warnings: Sequence[Notice] = ()
    sections: Sequence[Section] = ()
    note: str | None = None  # the user's own
    origin: str = ""  # when it was made, and of what
    explorer: Explorer | None = None

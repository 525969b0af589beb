"""What a column's name suggests. A name nominates a column, and the probe judges it."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# New rows are nearly always of new individuals. Places may be new, or the same ones again.
_INDIVIDUALS = _words(
    "subject subj pid uid patient participant person speaker user customer client session "
    "household account batch lot player driver animal"
)
_PLACES = _words(
    "shop store site school hospital clinic machine device sensor unit engine station company "
    "firm group"
)
_NUMBERING = _words("id no nr num number code name index idx key")
KEY_WORDS = _words("id no nr num number code key ref uuid fk pk sk")

# Other words for a part of a date, from the coarsest part to the finest.
DATE_PARTS = {
    "year": _words("year yr yyyy"),
    "quarter": _words("quarter qtr"),
    "month": _words("month mo mon mnth mm"),
    "week": _words("week wk"),
    "day": _words("day dd dom doy"),
    "hour": _words("hour hr hh"),
    "minute": _words("minute"),
}
_CLOCKS = _words(
    "time timestamp ts t date datetime period step epoch unix tick cycle frame elapsed created "
    "recorded at"
)
_CALENDAR = _words("weekday dow season").union(*DATE_PARTS.values())

# What a column or its values say of a duration.
ENDED = _words(
    "event ended left churn churned cancelled canceled terminated quit resigned attrited attrition "
    "exited closed inactive dead died death deceased relapse relapsed recurrence recurred failed "
    "failure defaulted"
)
GOING_ON = _words(
    "censored active alive living ongoing current existing open stayed staying retained survived "
    "still subscribed employed renewed enrolled continuing"
)
_ENDINGS = _words("status cens censor end exit cancel cancellation termination leaving")
_DURATIONS = _words(
    "duration tenure lifetime survival time futime followup months days weeks years hours"
)

# A date of this kind describes the row. It does not say when the row was recorded.
_ATTRIBUTE = re.compile(
    r"hire|birth|born|\bdob\b|\bjoin|sign ?up|signed|regist|found|built|since|expir|\bopened|enrol"
    r"|employ|member|releas|manufactur|launch|graduat|install|establish"
)


def words_in(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.lower())


def names_a_duration(name: str) -> bool:
    words = words_in(name)
    return bool(_DURATIONS.intersection(words)) and "per" not in words


def names_an_ending(name: str) -> bool:
    """The name is like `left`, `is_active` or `status`."""
    return bool((ENDED | GOING_ON | _ENDINGS).intersection(words_in(name)))


def names_a_group(name: str) -> bool:
    """The name is like `shop`, `patient_no` or `RoleID`."""
    return words_in(name)[-1:] == ["id"] or names_an_individual(name) or names_a_place(name)


def names_a_key(name: str) -> bool:
    """The name is like `customer_id`, `orderNo` or `storeid`, and not like `number_of_items`."""
    words = words_in(name)
    return bool(words) and (words[-1] in KEY_WORDS or words[0] == "id" or ends_in_id(words[-1]))


def names_row_numbers(name: str) -> bool:
    """The name is one under which pandas saves its index."""
    return name in ("Unnamed: 0", "index")


def names_an_export(name: str) -> bool:
    """The name is of a date that is another in each export, like `exported_at` or `last_seen`."""
    starts = ("export", "extract", "sync", "refresh", "updat", "modif", "last")
    return any(word.startswith(starts) for word in words_in(name))


def ends_in_id(word: str) -> bool:
    """As `storeid` does, and `unpaid` or `invalid` do not."""
    is_plain_word = word.endswith(("paid", "valid", "liquid", "hybrid", "acid", "humid"))
    return word.endswith("id") and len(word) > len("grid") and not is_plain_word


def names_an_individual(name: str) -> bool:
    return _has_subject(name, _INDIVIDUALS)


def names_a_place(name: str) -> bool:
    return _has_subject(name, _PLACES)


def _has_subject(name: str, subjects: frozenset[str]) -> bool:
    words = [word for word in words_in(name) if word not in _NUMBERING]
    return bool(words) and not subjects.isdisjoint([words[-1], words[-1].removesuffix("id")])


def names_a_clock(name: str) -> bool:
    """The name is like `timestamp` or `time_step`, and not like `delivery_time`."""
    words = set(words_in(name)) - _NUMBERING
    return "timestamp" in words or (bool(words) and words <= _CLOCKS)


def names_a_calendar_part(name: str) -> bool:
    return not _CALENDAR.isdisjoint(words_in(name))


def names_an_attribute(name: str) -> bool:
    return bool(_ATTRIBUTE.search(" ".join(words_in(name))))


def names_a_coordinate(name: str) -> bool:
    return not _words("latitude longitude lat lon lng easting northing").isdisjoint(words_in(name))


def date_part_in(name: str) -> tuple[str, str] | None:
    """Give the part of a date and what it is the date of: `Yr Sold` gives `year` and `sold`."""
    words = [word for word in words_in(name) if word not in _NUMBERING]
    for part, spellings in DATE_PARTS.items():
        others = [word for word in words if word not in spellings]
        if len(others) == len(words) - 1:
            return part, " ".join(others)
    return None

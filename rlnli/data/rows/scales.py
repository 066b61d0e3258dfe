"""The points of an ordered scale, from the ratings that its rows hold."""

import re
from collections.abc import Collection, Container, Mapping
from decimal import Decimal
from math import ceil, floor

from rlnli.data.label_space import rating
from rlnli.errors import InputError
from rlnli.support.wording import option

_MOST_STEPS, _FEWEST_STEPS = 20, 4
_ROUND_STEPS = [Decimal(digit).scaleb(power) for power in range(-9, 16) for digit in (1, 2, 5)]
_CODE = re.compile(r"-?(7+|8+|9+[78]?)")  # What surveys write for no answer.


def _multiples(ratings: Collection[float], step: Decimal) -> range:
    low, high = (Decimal(str(end(ratings))) / step for end in (min, max))
    return range(floor(low), ceil(high) + 1)


def _points(ratings: Collection[float]) -> list[str]:
    """Whole numbers, unless those would be too many, or too few to tell fractions apart."""
    at = _ROUND_STEPS.index(Decimal(1))
    while len(_multiples(ratings, _ROUND_STEPS[at])) > _MOST_STEPS + 1:
        at += 1
    if any(value % 1 for value in ratings):
        while at and len(_multiples(ratings, _ROUND_STEPS[at])) <= _FEWEST_STEPS:
            at -= 1
    step = _ROUND_STEPS[at]
    return [format((step * n).normalize(), "f") for n in _multiples(ratings, step)]


def _may_mean_no_answer(name: str, others: Collection[float], trained: Container[str]) -> bool:
    if len(others) < 3:
        return False
    value, low, high = float(name), min(others), max(others)
    if value == -1:  # A hub data set gives it to every row of a test split without labels.
        return high >= 3 and (low > 0 or (low == 0 and name not in trained))
    return max(value - high, low - value) >= max(high - low, 4)


def _strays(ratings: Collection[float]) -> set[float]:
    """Those beyond a wide gap from most: a typing error such as 55 for 5, or a row of totals."""
    strays: set[float] = set()
    for ordered in (sorted(ratings), sorted(ratings, reverse=True)):
        for at in range(max(3, (len(ordered) + 1) // 2), len(ordered)):
            if abs(ordered[at] - ordered[at - 1]) > 2 * abs(ordered[at - 1] - ordered[0]):
                strays.update(ordered[at:])
    return strays


def scale_of(places: Mapping[str, str], trained: Container[str]) -> list[str]:
    """Name the points of a scale that spans the ratings, each given with its first place."""
    values = {}
    for name, place in places.items():
        if (value := rating(name)) is None:
            raise InputError(
                f"{place}: a rating is one number, not '{name[:60]}'. Name the column of ratings "
                f"with {option('label')}, list words from lowest to highest with "
                f"{option('labels')}, or leave this answer out with {option('ignore_label')}."
            )
        values[name] = value
    ratings = set(values.values())
    if len(ratings) < 2:
        raise InputError(
            f"A scale needs two different ratings, and the rows have {len(ratings)}. Check "
            f"{option('label')} or {option('votes')}."
        )
    strays = _strays(ratings)
    for name, value in values.items():
        is_code = name == "-1" or _CODE.fullmatch(name)
        if is_code and _may_mean_no_answer(name, ratings - {value}, trained):
            raise InputError(
                f"{places[name]}: {name} lies apart from the other ratings, and may mean no "
                f"answer. Pass {option('ignore_label', name)}, or list the scale's points with "
                f"{option('labels')}."
            )
        if value in strays:
            raise InputError(
                f"{places[name]}: {name} lies far from the other ratings, and would stretch the "
                f"scale. Mend it, or list the scale's points with {option('labels')}."
            )
    return _points(ratings)

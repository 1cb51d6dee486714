"""Parameters, and the coordinates that learners see."""

import math

import numpy as np
import pytest

from wp_controller import Parameter
from wp_controller.core.parameters import Space
from wp_controller.errors import BadInput

RANGES = [(5, 0.1, 1e4), (0, 0, 100), (3, 0, 1e6), (0, -1, 1), (-7, -9, -2), (1e-9, 1e-12, 1e-6)]


@pytest.mark.parametrize("start, lower, upper", [*RANGES, (100.5, 100, 101), (0, -1e308, 1e308)])
def test_coordinates_run_from_bound_to_bound(start, lower, upper):
    space = Space([Parameter("a", start, lower, upper)])
    assert space.values(space.start) == {"a": start}
    assert space.values(space.lower - 1) == {"a": lower}
    assert space.values(space.upper + 1) == {"a": upper}
    line = np.linspace(space.lower, space.upper, 9)
    values = [space.values(x)["a"] for x in line]
    assert values == sorted(set(values))
    assert np.allclose([space.coordinates({"a": value}) for value in values], line)


def test_reach_is_a_factor_of_e_or_a_quarter_of_the_range():
    space = Space([Parameter("gain", 5, 0.01, 1e4), Parameter("signed", 0, -8, 8)])
    reached = space.values(space.start + space.reach)
    assert reached == pytest.approx({"gain": 5 * math.e, "signed": 4})


def test_a_gain_that_may_be_zero_moves_on_the_scale_of_its_start():
    space = Space([Parameter("a", 5, 0, 1000)])
    assert 5 < space.values(space.start + space.reach)["a"] < 25


def test_equal_bounds_fix_a_parameter():
    space = Space([Parameter("fixed", 2, 2, 2), Parameter("free", 1, 0.1, 10)])
    assert space.names == ["free"]
    assert space.values(space.upper) == {"fixed": 2, "free": 10}


def test_the_kind_is_the_end_of_the_name_unless_given():
    names = [("arm.elbow.p", None), ("mass", None), ("elbow.kp", "p")]
    space = Space([Parameter(name, 1, 0, 2, kind=kind) for name, kind in names])
    assert space.kinds == ["p", "mass", "p"]


@pytest.mark.parametrize(
    "rows, message",
    [
        ([("a", 3, 0, 2)], "outside"),
        ([("a", 1, 2, 0)], "above upper"),
        ([("a", math.nan, 0, 2)], "finite"),
        ([("a", 1, 0, math.inf)], "finite"),
        ([("a", 1, 0, 2), ("a", 1, 0, 2)], "twice"),
        ([("a", 1, 1, 1)], "nothing to tune"),
    ],
)
def test_impossible_parameters_are_refused(rows, message):
    with pytest.raises(BadInput, match=message):
        Space([Parameter(*row) for row in rows])


@pytest.mark.parametrize(
    "lower, upper, value, expected",
    [
        (1, 1000, 1.005, True),
        (1, 1000, 5, False),
        (1, 1000, 995, True),
        (100, 101, 100.5, False),
        (-9, -2, -2, True),
        (0, 10, 0, False),  # a gain cannot go lower
        (3, 3, 3, False),
    ],
)
def test_a_value_is_at_a_bound_if_that_may_have_limited_it(lower, upper, value, expected):
    assert Parameter("a", upper, lower, upper).is_at_bound(value) is expected

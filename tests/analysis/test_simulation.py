"""The quick form of `make simulate`."""

import pytest

from benchmarks.simulation import SCENARIOS, figures


@pytest.mark.parametrize("name", SCENARIOS)
def test_no_figure_is_three_standard_errors_outside_its_range(name):
    measured = list(figures(name, 150 if SCENARIOS[name].signal is None else 60))
    assert len(measured) >= 2
    assert [figure for figure in measured if not figure.holds(errors=3)] == []

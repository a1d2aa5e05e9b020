from pathlib import Path

from rollscope.core.library.arrivals import Arrivals
from rollscope.core.runs import Run


def runs(*numbers):
    return {str(number): Run(str(number), "run", Path("run"), Path()) for number in numbers}


def test_a_thousand_runs_come_in_a_few_batches_and_the_first_at_once():
    arrivals = Arrivals()
    batches = [arrivals.due(runs(number), loading=number < 999) for number in range(1000)]
    assert [len(batch) for batch in batches if batch] == [*[1] * 10, 10, 20, 40, 80, 160, 320, 360]
    assert [run_id for batch in batches for run_id in batch] == list(map(str, range(1000)))
    assert list(arrivals.due(runs(1000), loading=True)) == ["1000"]


def test_runs_on_show_keep_moving_and_a_held_run_comes_as_it_last_was():
    arrivals = Arrivals()
    arrivals.due(runs(*range(20)), loading=True)
    assert arrivals.due(runs(20, 21), loading=True) == {}
    grown = runs(0, 20)
    assert arrivals.due(grown | {"1": None, "21": None}, loading=True) == {"0": grown["0"], "1": None}
    assert arrivals.due({}, loading=False) == {"20": grown["20"]}

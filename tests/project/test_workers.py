import os

from transpile.project.workers import map_in_workers


def square_or_die(number):
    if number == 2:
        os._exit(3)
    return number * number


def test_a_job_that_kills_its_worker_stops_no_other():
    assert sorted(map_in_workers(square_or_die, range(5), lambda number: -number, 2)) == [-2, 0, 1, 9, 16]

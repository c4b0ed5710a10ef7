import os
import subprocess
import sys

from transpile.project.workers import map_in_workers


def square_or_die(number):
    if number == 2:
        os._exit(3)
    return number * number


def test_a_job_that_kills_its_worker_stops_no_other():
    assert sorted(map_in_workers(square_or_die, range(5), lambda number: -number, 2)) == [-2, 0, 1, 9, 16]


def test_forks_share_what_is_in_memory_and_their_failures_are_made_good():
    script = """
import os
from transpile.core.forks import map_in_forks, using_cores
parent, unpicklable = os.getpid(), lambda n: n * n
def work(n):
    if n == 3 and os.getpid() != parent:
        os._exit(9)
    return unpicklable(n), os.getpid() == parent
with using_cores(2):
    spread = map_in_forks(work, [1, 2, 3, 4, 5])
print(spread, map_in_forks(work, [1, 2]))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "[(1, True), (4, False), (9, True), (16, True), (25, False)] [(1, True), (4, True)]\n"

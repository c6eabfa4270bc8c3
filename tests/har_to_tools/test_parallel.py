"""Each case runs in a new interpreter, because a test runner's threads would prevent forking."""

import signal
import subprocess
import sys
import textwrap
import threading

import psutil
import pytest

from har_to_tools.parallel import usable_processes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

PRELUDE = """
import os, signal, time
from har_to_tools.errors import NotUtf8Error, ProcessDiedError
from har_to_tools.parallel import Worker, map_on_cores, usable_processes, without_forking

os.sched_getaffinity = lambda pid: {0, 1, 2}
parent = os.getpid()
reader, writer = os.pipe()

def process_id(state):
    return os.getpid()

def with_child(in_child):
    '''Run two items, of which the parent finishes none before a child has started one.'''
    def work(item):
        if os.getpid() == parent:
            return os.read(reader, 1)
        os.write(writer, b"..")
        return in_child()
    return map_on_cores(work, range(2))
"""


def command(script):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]


def output_of(script):
    return subprocess.run(command(script), capture_output=True, text=True, check=True, timeout=60).stdout.strip()


@pytest.mark.parametrize("count", [0, 1, 2, 255, 1000])
def test_results_are_in_order(count):
    assert output_of(f"print(map_on_cores(lambda n: n * n, range({count})))") == str([n * n for n in range(count)])


def test_a_child_does_part_of_the_work_and_forks_no_further():
    assert output_of("print(usable_processes(), 1 in with_child(usable_processes))") == "3 True"


def test_forking_can_be_ruled_out_for_a_block():
    assert output_of("with without_forking(): print(usable_processes())\nprint(usable_processes())") == "1\n3"


def test_a_small_job_stays_in_the_process():
    assert output_of("del os.fork; print(map_on_cores(abs, [-1, -2], is_large=False))") == "[1, 2]"


def test_the_work_is_done_when_no_process_can_be_started():
    script = """
    def refuse():
        raise BlockingIOError
    os.fork = refuse
    print(map_on_cores(abs, [-1, -2]), signal.pthread_sigmask(signal.SIG_BLOCK, []))
    """
    assert output_of(script) == "[1, 2] set()"


def test_a_process_with_other_threads_does_not_fork():
    counts = []
    thread = threading.Thread(target=lambda: counts.append(usable_processes()))
    thread.start()
    thread.join()
    assert counts == [1]


def test_the_first_failure_is_raised_as_it_is():
    script = """
    def work(item):
        if item >= 40:
            raise NotUtf8Error(item)
    try:
        map_on_cores(work, range(100))
    except NotUtf8Error as error:
        print(error.args == NotUtf8Error(40).args)
    """
    assert output_of(script) == "True"


def test_a_killed_child_is_an_error():
    script = """
    try:
        with_child(lambda: os.kill(os.getpid(), signal.SIGKILL))
    except ProcessDiedError:
        print("died")
    """
    assert output_of(script) == "died"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_child_outlives_the_parent(ending):
    script = """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with_child(lambda: (print(flush=True), time.sleep(600)))
    """
    with subprocess.Popen(command(script), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        parent.stdout.readline()
        assert psutil.Process(parent.pid).children()
        parent.send_signal(ending)
        parent.communicate(timeout=60)  # the output ends only when every child has closed it


def test_a_worker_keeps_its_state_when_it_moves_to_a_child():
    script = """
    with Worker([]) as worker:
        worker.start(list.append, "before")()
        worker.move_to_child()
        worker.start(list.append, "after" * 1_000_000)()
        print([len(text) for text in worker.start(list.copy)()], worker.start(process_id)() != parent)
    """
    assert output_of(script) == "[6, 5000000] True"


def test_a_worker_whose_child_was_killed_says_so():
    script = """
    try:
        with Worker([]) as worker:
            worker.move_to_child()
            os.kill(worker.start(process_id)(), signal.SIGKILL)
            worker.start(list.append, "x" * 10_000_000)()
    except ProcessDiedError:
        print("died")
    """
    assert output_of(script) == "died"

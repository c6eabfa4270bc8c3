"""Running work on several cores, in forked processes that inherit its input instead of receiving a copy."""

import gc
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, BinaryIO, Generic, NoReturn, TypeVar, cast

from har_to_tools.errors import ProcessDiedError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_State = TypeVar("_State")

_MOST_PROCESSES = 4  # each one costs memory
_MOST_BATCHES = 256  # a batch's number is one byte
_PIPE_BYTES = 1 << 20  # with the usual 64 KiB, a writer spends more time waiting than copying
_may_fork = ContextVar("may_fork", default=True)


@contextmanager
def without_forking() -> Iterator[None]:
    """Keep all work in this process."""
    token = _may_fork.set(False)
    try:
        yield
    finally:
        _may_fork.reset(token)


def usable_processes() -> int:
    """How many processes may share a job, this one included. It is 1 where forking is unsafe, and inside a job."""
    if sys.platform != "linux" or not _may_fork.get():
        return 1
    try:
        has_other_threads = len(os.listdir("/proc/self/task")) > 1  # a child would inherit the locks that they hold
    except OSError:
        return 1
    return 1 if has_other_threads else min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)


def map_on_cores(
    function: Callable[[_Item], _Result], items: Sequence[_Item], *, is_large: bool = True
) -> list[_Result]:
    """Return `[function(item) for item in items]`, computed by this process and by children if the job `is_large`.

    Whichever process is free takes the next item, so put long ones first. Results must be picklable, and what a child
    changes in its memory is lost. The first item that fails is run again here, so that its exception is raised as it
    is. Raises `ProcessDiedError` if a child is killed.
    """
    processes = min(usable_processes(), len(items)) if is_large else 1
    done = _Job(function, items).share(processes) if processes > 1 else {}
    return [done[index] if index in done else function(item) for index, item in enumerate(items)]


class _Job(Generic[_Item, _Result]):
    def __init__(self, function: Callable[[_Item], _Result], items: Sequence[_Item]) -> None:
        self._function = function
        self._items = items
        self._batches = min(len(items), _MOST_BATCHES)

    def share(self, processes: int) -> dict[int, _Result]:
        """The results by index. After a failure, some are missing."""
        with without_forking(), ExitStack() as stack:
            tickets, ticket_writer = stack.enter_context(_pipe())
            with ticket_writer:
                ticket_writer.write(bytes(range(self._batches)))
            answers = []
            with suppress(OSError):  # at a limit on processes or memory, fewer do the work
                for _ in range(processes - 1):
                    answers.append(stack.enter_context(_child(lambda: [self._work(tickets)])))
            done = self._work(tickets)
            for answer in answers:
                done |= _receive(answer)
            return done

    def _work(self, tickets: BinaryIO) -> dict[int, _Result]:
        done = {}
        count = len(self._items)
        try:
            while ticket := os.read(tickets.fileno(), 1):
                for index in range(ticket[0] * count // self._batches, (ticket[0] + 1) * count // self._batches):
                    done[index] = self._function(self._items[index])
        except Exception:
            os.read(tickets.fileno(), _MOST_BATCHES)  # so that nobody starts on later items
        return done


class Worker(ExitStack, Generic[_State]):
    """Runs the methods of one object in turn: at first in this process, and in a child after `move_to_child`."""

    def __init__(self, state: _State) -> None:
        super().__init__()
        self._state = state
        self._child: tuple[BinaryIO, BinaryIO] | None = None  # where its calls go, and where its answers come from

    def move_to_child(self) -> None:
        """Go on in a child that inherits the object, if there is a core for it. The child ends with this context."""
        if self._child or usable_processes() == 1:
            return
        state = self._state

        def run_calls() -> Iterator[object]:
            while True:
                method, arguments = pickle.load(calls)
                yield method(state, *arguments)
                del arguments

        with suppress(OSError):  # at a limit on processes or memory, the work stays here
            calls, call_writer = self.enter_context(_pipe())
            self._child = call_writer, self.enter_context(_child(run_calls))
            calls.close()
            del self._state

    def start(self, method: Callable[..., _Result], *arguments: object) -> Callable[[], _Result]:
        """Start `method(state, *arguments)`. Return a function that waits for the result.

        Call that function before the next start. It raises `ProcessDiedError` if the child has died.
        """
        if self._child is None:
            result = method(self._state, *arguments)
            return lambda: result
        calls, answers = self._child
        with suppress(BrokenPipeError):
            _send((method, arguments), calls)
        return lambda: cast(_Result, _receive(answers))


def _send(value: object, stream: BinaryIO) -> None:
    pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def _receive(answers: BinaryIO) -> Any:
    try:
        return pickle.load(answers)
    except (EOFError, pickle.UnpicklingError):
        raise ProcessDiedError("A process that did part of the work died. Is memory short?") from None


@contextmanager
def _pipe() -> Iterator[tuple[BinaryIO, BinaryIO]]:
    reading_end, writing_end = os.pipe()
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(writing_end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with open(reading_end, "rb") as reader, open(writing_end, "wb") as writer:
        try:
            yield reader, writer
        finally:
            with suppress(BrokenPipeError):  # closing flushes, which fails if the reader has died
                writer.close()


@contextmanager
def _child(work: Callable[[], Iterable[object]]) -> Iterator[BinaryIO]:
    """Start the work in a child, and give the stream of its pickled results. The child ends with the block."""
    with _pipe() as (answer, answer_writer), _pipe() as (lifeline, lifeline_writer):
        # No handler may run in the child, nor here before the child is sure to be ended.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            pid = os.fork()
            if pid == 0:
                lifeline_writer.close()
                _serve(work, answer_writer, lifeline)
        except OSError:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            raise
        try:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            answer_writer.close()
            yield answer
        finally:
            with suppress(ProcessLookupError, ChildProcessError):  # if the program ignores SIGCHLD
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _serve(work: Callable[[], Iterable[object]], answer: BinaryIO, lifeline: BinaryIO) -> NoReturn:
    def end_with_parent() -> None:
        lifeline.read()
        os._exit(1)

    try:
        gc.freeze()  # a collection would write to every inherited object, and so copy its page
        threading.Thread(target=end_with_parent, daemon=True).start()
        for result in work():
            _send(result, answer)
    except BrokenPipeError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)  # the parent's cleanup and buffered output are not ours

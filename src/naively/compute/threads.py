"""The one way to spread work over cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from numbers import Integral
from threading import Thread
from typing import TypeVar

from naively.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def check_n_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs`: None and -1 mean every core, -2 all but one, and so on."""
    check_n_jobs(n_jobs)
    if n_jobs is None:
        share = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Dask set it in their workers
        return min(_cores(), int(share) or _cores()) if share.isdecimal() else _cores()
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


@cache
def _cores() -> int:
    """Count the cores that this process may use, within a container's limit too."""
    from joblib import cpu_count  # a small job need not wait for this

    return cpu_count()


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """Return `work(item)` for each item, in order.

    The threads end with the call, so a fork or a concurrent caller finds no shared pool.
    """
    threads = min(thread_count(n_jobs), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    waiting = iter(range(len(items)))

    def work_on_waiting() -> None:
        for index in waiting:
            try:
                results[index] = work(items[index])
            except BaseException as error:
                errors[index] = error
            if errors:
                return

    # This thread works too. With a pool that it only waited for, a call cost three times as much.
    helpers = [Thread(target=work_on_waiting) for _ in range(threads - 1)]
    for helper in helpers:
        helper.start()
    work_on_waiting()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


def read_ahead(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield `work(item)` for each item in order, while other threads work on the next few."""
    threads = min(thread_count(n_jobs), len(items)) if len(items) > 1 else 1
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads - 1) as pool:
        coming: deque[tuple[Item, Future[Result]]] = deque()

        def take_next() -> Result:
            # This thread is one of the `n_jobs`. Rather than wait, it takes on an item itself.
            for place in range(len(coming)):
                item, future = coming[place]
                if not coming[0][1].done() and future.cancel():
                    coming[place] = item, _finished(work, item)
            return coming.popleft()[1].result()

        for item in items:
            coming.append((item, pool.submit(work, item)))
            if len(coming) > 2 * threads:
                yield take_next()
        while coming:
            yield take_next()


def _finished(work: Callable[[Item], Result], item: Item) -> Future[Result]:
    future: Future[Result] = Future()
    try:
        future.set_result(work(item))
    except Exception as error:  # it is raised in its turn, so that the first bad item is named
        future.set_exception(error)
    return future


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the items, while another thread makes the next one."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = maker.submit(next, items, None)
            yield item


def spans(start: int, stop: int, longest: int) -> list[tuple[int, int]]:
    """Cut a range into the fewest equal spans of at most `longest`."""
    length = stop - start
    count = -(-length // longest)
    return [(start + length * i // count, start + length * (i + 1) // count) for i in range(count)]

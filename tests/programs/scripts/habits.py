"""habits.py CASE SECONDS: what Python programs do."""
import ctypes
import logging
import multiprocessing
import sys
import threading
import time

SECONDS = float(sys.argv[2])


def count(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for _ in range(100000): pass  # noqa: E701 line: count


def multiply():
    import numpy
    matrix = numpy.random.rand(300, 300)
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        numpy.linalg.inv(matrix)  # line: invert


def threads():
    workers = [threading.Thread(target=count, args=(SECONDS,)) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def pool():
    with multiprocessing.get_context("fork").Pool(2) as workers:
        workers.map(count, [SECONDS] * 2, 1)


def fetch():
    time.sleep(0.08)  # line: sleep


def idles():
    for _ in range(int(SECONDS / 0.08)):
        fetch()


def hang():
    print("waiting", flush=True)
    threading.Event().wait(SECONDS)  # line: hang


def throw():
    try:
        {}["rows"]
    except KeyError:
        return int("secret")  # line: throw


def quote():
    raise OSError('a child said:\nTraceback (most recent call last):\n'
                  '  File "child.py", line 1, in <module>\nsecret: word')


def log():
    try:
        throw()
    except ValueError:
        logging.exception("skipped")
    sys.exit(int(SECONDS))


def group():
    raise ExceptionGroup("tasks", [KeyError()])  # noqa: F821 it came with 3.11


def crash():
    ctypes.string_at(8)  # line: crash


def recurse(depth=400):
    return recurse(depth - 1) if depth else count(SECONDS)


def generate():
    """Code that is freed leaves its address to the next."""
    end = time.monotonic() + SECONDS
    for name in iter(lambda: "early" if time.monotonic() < end - SECONDS / 2 else "later", None):
        exec(f"def {name}():\n    for _ in range(100000): pass\n{name}()", {})
        if time.monotonic() > end:
            break


globals()[sys.argv[1]]()

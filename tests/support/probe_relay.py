"""Stands between a pool and a real probe, and makes a worker fail in place of an order to run.

usage: probe_relay.py FAULT TEXT LEVEL TIMES PROBE ARGUMENTS...
FAULT is a signal's name or `nonsense`. It strikes the first TIMES orders that hold TEXT, at LEVEL or at `any`.
"""

import json
import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path

CHANNEL = 3
fault, text, level, times, *command = sys.argv[1:]
strikes = threading.Semaphore(int(times))


def pass_answers(probe, pool):
    while answer := probe.recv(4096):
        pool.send(answer)


def pass_steps(pool, worker, pid, is_target):
    answers = worker.makefile("rb")
    for order in pool.makefile("rb"):
        if not (is_target and b'"step":"run"' in order and text.encode() in order and strikes.acquire(blocking=False)):
            worker.sendall(order)
            pool.sendall(answers.readline())
        elif fault == "nonsense":
            pool.sendall(b"nonsense\n")
        else:
            os.kill(pid, signal.Signals[fault])
            answers.read()
            return pool.shutdown(socket.SHUT_RDWR)


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def workers_of(probe):
    return set(map(int, Path(f"/proc/{probe}/task/{probe}/children").read_text().split()))


def main():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    # A sanitizer would turn the signal into an exit.
    os.environ.update(ASAN_OPTIONS="handle_segv=0", TSAN_OPTIONS="handle_segv=0")
    probe = os.posix_spawn(command[0], command, os.environ,
                           file_actions=[(os.POSIX_SPAWN_DUP2, theirs.fileno(), CHANNEL)])
    theirs.close()
    pool = socket.socket(fileno=CHANNEL)
    in_background(pass_answers, ours, pool)
    while (packet := socket.recv_fds(pool, 4096, 1))[0]:
        order, enclosed = packet[:2]
        if not enclosed:
            ours.send(order)
            continue
        earlier = workers_of(probe)
        worker, its_end = socket.socketpair()
        with its_end:
            socket.send_fds(ours, [order], [its_end.fileno()])
        while not (new := workers_of(probe) - earlier):
            time.sleep(0.001)
        channel = socket.socket(fileno=enclosed[0])
        in_background(pass_steps, channel, worker, new.pop(), level in ("any", json.loads(order)["level"]))
    ours.shutdown(socket.SHUT_WR)
    os.waitpid(probe, 0)


main()

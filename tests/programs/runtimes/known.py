"""Calls whose callers are known: level_N is only ever called by level_N-1. Argument: rounds."""

import os
import sys
import threading


def level_5(number):
    return number * 7 % 13


def level_4(number):
    return level_5(number) + level_5(number + 1)


def level_3(count):
    for number in range(count):
        yield level_4(number)


def level_2(count):
    return sum(level_3(count))


def level_1(rounds):
    for _ in range(rounds):
        sorted([40, 10, 30, 20], key=level_2)


def level_0(rounds):
    level_1(rounds)


ROUNDS = int(sys.argv[1])
level_0(ROUNDS)
thread = threading.Thread(target=level_0, args=(ROUNDS,))
thread.start()
thread.join()
if os.fork() == 0:
    level_0(ROUNDS)
    os._exit(0)
os.wait()

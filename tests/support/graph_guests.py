"""Guests for the function tracers."""

from harness import Spec
from lab.board import STEADY_CLOCK


def steady(board="qemu-x86_64", **options):
    """A guest whose clock counts instructions.

    On a busy machine a traced timer interrupt would otherwise outlast its period, and the guest
    would do nothing else. One CPU patches the kernel's code several times as fast as two.
    """
    return Spec(board, cpus=1, qemu=STEADY_CLOCK, **options)

"""Boards, Debian packages and QEMU guests, for the demo, the tests and the benchmarks."""

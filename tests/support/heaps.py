"""What tests/programs/holders.c leaks, and how to read that from `heap`."""

from collections import defaultdict

UNIT = 64 << 10
# Bytes and blocks, by case and function.
LEAKS = {
    "requests": {"leak_small": (50 * 48, 50), "leak_large": (2 * 100_000, 2)},
    "family": {"leak_calloc": (77, 1), "leak_grown": (1234, 1), "leak_not_grown": (55, 1),
               "leak_memalign": (101, 1), "leak_aligned": (256, 1), "leak_posix": (103, 1),
               "leak_valloc": (105, 1), "leak_string": (13, 1), "leak_ends": (2 * UNIT, 2),
               "leak_remapped": (9 * UNIT, 1)},
    "threads": {"leak_in_thread": (20 * 1000, 20)},
    "children": {"leak_in_parent": (111, 1), "leak_in_child": (3 * 222, 3),
                 "leak_after_exec": (3 * 333, 3)},
    "other_stack": {"leak_in_handler": (444, 1)},
}


def leaks_of(*cases):
    return {name: amount for case in cases for name, amount in LEAKS[case].items()}


def sites(rows):
    return [row for row in rows if row["type"] == "site"]


def functions(site):
    return [frame.get("function") for frame in site["stack"]]


def by_function(rows):
    """Bytes and blocks by the innermost of the program's functions that is not inlined.

    What the C library keeps for threads is left out, as it differs between libraries.
    """
    sums = defaultdict(lambda: (0, 0))
    for site in sites(rows):
        own = [frame["function"] for frame in site["stack"] if not frame.get("inlined")
               and "holders" in frame["module"] and "holders" in frame.get("file", "")]
        name = own[0] if own else repr(functions(site))
        if name != "threads":
            sums[name] = sums[name][0] + site["bytes"], sums[name][1] + site["count"]
    return dict(sums)

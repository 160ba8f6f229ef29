"""Work for CPython that reaches many parts of the interpreter.

The argument is in CPU seconds. With `rounds` after it, it counts rounds, whose time is printed.
"""

import ast
import collections
import difflib
import json
import pickle
import re
import sys
import time


def work(source: str) -> None:
    tree = ast.parse(source)
    compile(tree, "source", "exec")
    words = collections.Counter(re.findall(r"\w+", ast.unparse(tree)))
    pickle.loads(pickle.dumps(json.loads(json.dumps(sorted(words.items())))))
    lines = source.splitlines()[:300]
    list(difflib.unified_diff(lines, sorted(lines)))


def main() -> None:
    with open(difflib.__file__) as file:
        source = file.read()
    if sys.argv[2:] == ["rounds"]:
        start = time.perf_counter()
        for _ in range(int(sys.argv[1])):
            work(source)
        print("took", time.perf_counter() - start)
        return
    while time.process_time() < float(sys.argv[1]):
        work(source)


main()

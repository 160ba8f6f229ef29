"""Parses what `profile` prints."""

import re


def table(text):
    """Each row's name, without its module, and its percentages."""
    rows = re.findall(r"^((?: +[-+\d.]+%?)+?)(?: +[\d.]+ (?:[mun]s|s ))+  (.*?)(?:  \S+)?$",
                      text, re.M)
    return [(name, *map(float, numbers.replace("%", "").split())) for numbers, name in rows]


def folded(text):
    return {stack.replace("[incomplete];", ""): int(weight)
            for stack, weight in (line.rsplit(" ", 1) for line in text.splitlines())}

"""Reads strace's text and ours into one form, and lists where they differ."""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from lab.base import run

INTERPRETER = "/tmp/bin/dash"
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|<(?:\\.|[^>\\])*>|[][(){},]|[^]["<(){},]+')
STRING = r'"(?:\\.|[^"\\])*"'
NUMBER = r"-?(0x[0-9a-f]+|\d+)|NULL"
DESCRIPTOR = re.compile(r"(\d+|AT_FDCWD)(?:<(.*)>)?(?:\(deleted\))?")
# strace shows what these carry, and we must not.
BUFFER_CALLS = re.compile(r"p?(read|write)(64)?|(send|recv)(to|from)?|getrandom|[lf]?[gs]etxattr"
                          r"|[gs]etsockopt")
# strace's names for no bits or for several, and ours for the same.
SYNONYMS = {"AT_STATX_SYNC_AS_STAT": "0", "PROT_NONE": "0"}


@dataclass
class Call:
    name: str
    arguments: list[str]
    result: str
    line: str


def install(guest, *programs):
    """Puts Debian's strace, and programs of coreutils or dash, in the guest's /tmp/bin."""
    tree = guest.board.archive.tree(["strace", "coreutils", "dash"])
    files = {f"/tmp/bin/{name}": tree / "usr/bin" / name for name in ("strace", *programs)}
    unread = list(files.values())
    while unread:
        for name in re.findall(r"NEEDED.*\[(.*)\]", run(["readelf", "-d", unread.pop()])):
            library = next(tree.glob(f"usr/lib/*/{name}"))
            inside = library.relative_to(tree)
            if not (guest.root / inside).exists() and f"/{inside}" not in files:
                files[f"/{inside}"] = library
                unread.append(library)
    guest.copy_in(files)


def split(text):
    """The members of the list that `text` goes on with, and what follows its closing bracket."""
    members, depth = [""], 0
    for token in TOKEN.finditer(text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth < 0:
            return [each.strip() for each in members if each.strip()], text[token.end():]
        if token[0] == "," and not depth:
            members.append("")
        else:
            members[-1] += token[0]
    raise ValueError(f"no end to the list in {text}")


def parse(line):
    """A signal or an end is a call without arguments."""
    if line.startswith(("---", "+++")):
        return Call(re.sub(r" \{.*\}", "", line), [], "", line)
    name, rest = line.split("(", 1)
    arguments, rest = split(rest)
    if name == "arm_fadvise64_64":  # strace gives it the usual name and order
        name, arguments = "fadvise64_64", [arguments[0], *arguments[2:], arguments[1]]
    result = re.match(r"\s*= (?:(?:-1|\?) (E[A-Z_0-9]+)|(\S+<.*?(?<!\\)>|\S+))", rest)
    return Call(name, arguments, result[1] or result[2] if result else "?", line)


def read_theirs(folder: Path):
    """By thread, from the files of `strace -ff`."""
    return {int(file.suffix[1:]): list(map(parse, file.read_text().splitlines()))
            for file in folder.iterdir()}


def read_ours(text):
    threads = defaultdict(list)
    for tid, line in re.findall(r"(?m)^.*?-(\d+) +\d+\.\d+ (.*)", text):
        threads[int(tid)].append(parse(line))
    return threads


def number(text):
    return 0 if text == "NULL" else int(text, 8 if re.match(r"0\d", text) else 0)


def socket_address(text):
    """strace's words for one, as ours would be."""
    family = re.search(r"sa_family=(\w+)", text)[1]
    fields = {"AF_INET": r'htons\((?P<port>\d+)\), sin_addr=inet_addr\("(?P<host>.*?)"',
              "AF_INET6": r'htons\((?P<port>\d+)\).*?AF_INET6, "(?P<host>.*?)"',
              "AF_UNIX": rf"sun_path=(?P<at>@?)(?P<path>{STRING})",
              "AF_NETLINK": r"nl_pid=(?P<pid>\d+), nl_groups=0*(?P<groups>\d)"}
    if not (found := re.search(fields.get(family, "$^"), text)):
        return f"{{{family}}}"
    form = {"AF_INET": "{host}:{port}", "AF_INET6": "[{host}]:{port}", "AF_UNIX": "{at}{path}",
            "AF_NETLINK": "pid={pid} groups={groups}"}[family]
    return f"{{{family}, {form.format(**found.groupdict())}}}".replace('@"', '"@')


class Judge:
    """strace shows where a descriptor's path leads, and we show it as the program wrote it."""

    def __init__(self, guest, ours):
        paths = sorted({path for calls in ours.values() for call in calls
                        for path in re.findall(r"<(/[^>]*)>", call.line)})
        resolved = guest.run(f'for path in {shlex.join(paths)}; do readlink -f "$path" || '
                             'echo "$path"; done').stdout.splitlines()
        self.real = dict(zip(paths, resolved, strict=True))
        self.compared = defaultdict(int)

    def same_file(self, ours, theirs):
        self.compared["paths"] += 1
        if not theirs.startswith("/"):
            return re.split(r"[:\[\]]+", theirs.removeprefix("anon_inode:").strip("["))[0] == (
                ours.removeprefix("anon_inode:").strip("[]").split(":")[0])
        anyones = re.sub(r"^/proc/\d+", "/proc/self", theirs)
        return ours in (theirs, anyones) or self.real.get(ours) == theirs

    def same_value(self, call, ours, theirs):
        theirs = re.sub(r" /\*.*\*/", "", theirs)
        if "sa_family=" in theirs:
            self.compared["addresses"] += 1
            return ours == socket_address(theirs)
        if re.fullmatch(rf"{STRING}(\.\.\.)?", theirs):
            if BUFFER_CALLS.fullmatch(call) and ours.startswith("0x"):
                return True
            self.compared["strings"] += 1
            return ours == theirs
        if theirs[0] in "[{~" and ours.startswith("0x"):
            return not re.match(r'\[("|\d+<|\{fd=)', theirs)  # a structure, by its address
        if theirs[0] in "[{" and ours[0] == theirs[0]:
            return self.same_list(call, split(ours[1:])[0], split(theirs[1:])[0])
        ours, theirs = (re.sub(r"^\w+=", "", each) for each in (ours, theirs))
        mine, other = DESCRIPTOR.fullmatch(ours), DESCRIPTOR.fullmatch(theirs)
        if mine and other and (mine[2] or other[2]):
            return mine[1] == other[1] and self.same_file(mine[2] or "", other[2] or "")
        if re.fullmatch(NUMBER, ours) and re.fullmatch(NUMBER, theirs):
            return number(ours) == number(theirs)
        self.compared["flags"] += 1
        return ({SYNONYMS.get(word, word) for word in ours.split("|")} - {"0"} ==
                {SYNONYMS.get(word, word) for word in theirs.split("|")} - {"0"})

    def same_list(self, call, ours, theirs):
        return len(ours) == len(theirs) and all(
            self.same_value(call, *pair) for pair in zip(ours, theirs))

    def same_arguments(self, name, ours, theirs):
        """strace rearranges those of a few calls."""
        if name == "clone":
            ours = [each for each in ours if re.match("CLONE|SIG", each)]
            theirs = [each for each in theirs if each.startswith("flags=")]
        elif name == "_llseek":
            offset = (int(ours[1]) << 32 | int(ours[2])) - (int(ours[1]) >> 31 << 64)
            ours = [ours[0], str(offset), *ours[3:]]
        elif name == "mmap2":
            ours = [*ours[:5], str(number(ours[5]) * 4096)]
        elif name in ("rt_sigreturn", "sigreturn", "restart_syscall"):
            theirs = []
        elif name == "execve" and ours[1] == f'["{INTERPRETER}", {theirs[1][1:]}':
            # The caller's own list was in a page that it had not mapped.
            self.compared["interpreter's arguments"] += 1
            ours = [ours[0], theirs[1], ours[2]]
        elif name in ("prctl", "ioctl", "mremap"):
            ours = ours[:len(theirs)]
        return self.same_list(name, ours, theirs)

    def same_call(self, ours, theirs):
        self.compared["calls"] += 1
        return (ours.name == theirs.name
                and (ours.result == theirs.result
                     or self.same_value(ours.name, ours.result, theirs.result))
                and self.same_arguments(ours.name, ours.arguments, theirs.arguments))

    def differences(self, ours, theirs):
        found = []
        for mine, other in zip_longest(ours, theirs, fillvalue=Call("", [], "", "nothing")):
            if not self.same_call(mine, other):
                found.append(f"{mine.line}\n{other.line}\n")
            if mine.name != other.name:
                break
        return found

"""Checks a fusescope command line against the program's --help, without running it."""

import functools
import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Help:
    flags: set[str]
    commands: set[str]


@functools.cache
def help_of(program: Path, command: tuple[str, ...]) -> Help:
    text = subprocess.run([program, *command, "--help"], capture_output=True, text=True, check=True).stdout
    options, *rest = re.split(r"(?i)\nsubcommands:\n", text)
    pairs = re.findall(r"(?m)^ {2,10}(?:(-\w), *)?(--[\w-]+)", options)
    return Help({flag for pair in pairs for flag in pair if flag}, set(re.findall(r"(?m)^  (\w\S*)", "".join(rest))))


def invocations(text: str) -> Iterator[list[str]]:
    """The arguments of each fusescope in a line of shell, even after a launcher such as ncu."""
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # an apostrophe, as in a program's output
        words = text.split()
    for at, word in enumerate(words):
        if re.fullmatch(r"(.*bin/)?fusescope|\./run\.sh", word):
            rest = words[at + 1 :]
            ends = [i for i, later in enumerate(rest) if re.fullmatch(r"--|[|&;<>()]+", later)]
            yield rest[: min(ends, default=len(rest))]


def usage_faults(program: Path, arguments: list[str], folders: set[str]) -> Iterator[str]:
    """A bare word where a command may come is a fault, unless it is one of the page's `folders`."""
    command: tuple[str, ...] = ()
    for word in arguments:
        known = help_of(program, command).commands
        if word in known:
            command += (word,)
            continue
        if known and re.fullmatch(r"[a-z][a-z-]*", word) and word not in folders:
            yield f"there is no command `{' '.join(('fusescope', *command, word))}`"
            return
        break
    for word in arguments:
        flag = re.match(r"\[?(--?[a-z][\w-]*)", word)
        if flag and flag[1] not in help_of(program, command).flags:
            yield f"`{' '.join(('fusescope', *command))}` has no option {flag[1]}"

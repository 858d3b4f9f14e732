"""Reads a page of the manual: its code blocks, code spans, links and anchors."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

FENCE = re.compile(r"( *)(`{3,}|~{3,})\s*(\S*)")
SPAN = re.compile(r"(`+)(.+?)\1")
LINK = re.compile(r"\]\(<?([^)\s>]+)|^ *\[[^\]]+\]: +(\S+)|\b(?:src|href)=\"([^\"]+)")


@dataclass(frozen=True)
class Line:
    number: int
    text: str


@dataclass
class Block:
    start: int
    language: str
    lines: list[Line] = field(default_factory=list)
    closed: bool = False


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.blocks: list[Block] = []
        self.prose: list[Line] = []
        indent, fence = "", ""
        for number, text in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if fence and text.strip() == fence:
                self.blocks[-1].closed, fence = True, ""
            elif fence:
                self.blocks[-1].lines.append(Line(number, text.removeprefix(indent)))
            elif opening := FENCE.match(text):
                indent, fence, language = opening.groups()
                self.blocks.append(Block(number, language))
            else:
                self.prose.append(Line(number, text))

    def spans(self) -> list[Line]:
        return [Line(line.number, span[2]) for line in self.prose for span in SPAN.finditer(line.text)]

    def links(self) -> list[Line]:
        return [
            Line(line.number, "".join(target))
            for line in self.prose
            for target in LINK.findall(SPAN.sub("", line.text))
        ]

    def anchors(self) -> set[str]:
        """As GitHub makes them from the headings."""
        titles = (re.sub(r"\]\(.*?\)", "", line.text.lstrip("#")) for line in self.prose if re.match("#+ ", line.text))
        slugs = Counter(re.sub(r"[^\w -]", "", title.strip().lower()).replace(" ", "-") for title in titles)
        return {slug + (f"-{repeat}" if repeat else "") for slug, count in slugs.items() for repeat in range(count)}

"""Prints each link in a tree's Markdown files that leads nowhere. Usage: links.py FOLDER"""

import re
import sys
from pathlib import Path
from typing import Iterator, Set

CODE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]*))?\)")


def prose(page: Path) -> str:
    return CODE.sub("", page.read_text())


def anchors(page: Path) -> Set[str]:
    """As GitHub makes them."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def problems(top: Path) -> Iterator[str]:
    pages = sorted([*top.glob("*.md"), *top.glob("docs/*.md")])
    linked = {top / "README.md"}
    for page in pages:
        for name, anchor in LINK.findall(prose(page)):
            target = (page.parent / name).resolve() if name else page
            if not target.exists():
                yield f"{page.relative_to(top)}: there is no {name}"
            elif anchor and anchor not in anchors(target):
                yield f"{page.relative_to(top)}: {target.name} has no heading #{anchor}"
            if page.name == "README.md":
                linked.add(target)
    for page in pages:
        if page not in linked:
            yield f"{page.relative_to(top)}: README.md does not link to it"


if __name__ == "__main__":
    for problem in problems(Path(sys.argv[1]).resolve()):
        print(problem)

#!/usr/bin/python3
"""Checks that each given file under src/ includes only its own folder and those before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

FOLDER_ORDER = [
    "base", "symbols", "runtimes", "recording", "ingest", "collect", "import",
    "model", "analysis", "query", "output", "server", "experiment", "cli",
]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def problems(path: Path) -> Iterator[str]:
    folder = path.parts[1]
    if folder not in FOLDER_ORDER:
        yield f"{path}: src/{folder} has no place in FOLDER_ORDER of {sys.argv[0]}"
        return
    later_folders = FOLDER_ORDER[FOLDER_ORDER.index(folder) + 1:]
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        match = INCLUDE.match(line)
        if not match:
            continue
        parts = Path(match[1]).parts
        if ".." in parts:
            yield f"{path}:{number}: name {match[1]} by its path from src/"
        elif parts[0] in later_folders:
            yield f"{path}:{number}: {folder} comes before {parts[0]}, so may not include it"


def main() -> int:
    paths = [Path(name) for name in sys.argv[1:] if name.startswith("src/")]
    found = [problem for path in paths for problem in problems(path)]
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())

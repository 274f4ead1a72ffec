"""Lets a script replace its own earlier outputs, and no other file.

The hidden file .dxp-outputs, beside the outputs, has a line for each name and content that was
written. A file without such a line is the user's, or has been edited.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

RECEIPTS = ".dxp-outputs"


def receipt(file: Path) -> str:
    with file.open("rb") as stream:
        content = hashlib.file_digest(stream, "sha256")
    return f"{hashlib.sha256(os.fsencode(file.name)).hexdigest()[:16]} {content.hexdigest()}"


def check_replaceable(files: Iterable[Path]) -> None:
    """Exits if one of them exists, and is neither empty nor an unedited output."""
    known: dict[Path, set[str]] = {}
    for file in filter(os.path.lexists, files):
        if file.parent not in known:
            receipts = file.with_name(RECEIPTS)
            known[file.parent] = set(receipts.read_text().splitlines() if receipts.exists() else ())
        plain = file.is_file() and not file.is_symlink()
        if not plain or (file.stat().st_size and receipt(file) not in known[file.parent]):
            sys.exit(
                f"error: {file} was not written by this script, or has been edited since, and is "
                "left as it is. Name another place, or remove that file."
            )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """An empty folder to write in. Its files then move to `folder`, if all of them may."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".dxp-", dir=folder)
    except OSError as error:
        sys.exit(f"error: cannot write in {folder}: {error.strerror}.")
    with scratch:
        stage = Path(scratch.name)
        yield stage
        moves = {new: folder / new.relative_to(stage) for new in stage.rglob("*") if new.is_file()}
        check_replaceable(moves.values())
        for new, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.with_name(RECEIPTS).open("a") as receipts:
                receipts.write(receipt(new) + "\n")
            new.replace(target)

"""Running many short campaigns, one to a core, and putting their results into tables and plots."""

import json
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from scripts.bench.common import ROOT, THREADS

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print(
        f"\n{title}\n\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines),
        flush=True,
    )


def slashed(values: Iterable[float], digits: int = 0) -> str:
    return " / ".join(f"{value:,.{digits}f}" for value in values)


def search_seconds(folder: Path) -> float:
    """From the end of judging the seeds to the end of the run."""
    history = json.loads((folder / "found/.campaign.json").read_text())["history"]
    return float(history[-1]["seconds"] - history[0]["seconds"])


def save(figure: Figure, name: str) -> None:
    figure.savefig(
        ROOT / f"docs/{name}.png", dpi=90, bbox_inches="tight", metadata={"Software": None}
    )
    plt.close(figure)

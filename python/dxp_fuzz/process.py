"""Runs the command in a process of its own, so that no runtime can end the interpreter."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from tqdm.auto import tqdm

from .command import EVENTS
from .in_memory import CHANNEL, Server
from .runtimes.model import Opened

SECONDS_TO_STOP = 10


class InputError(ValueError):
    """A model, the seeds or a setting cannot be used. The message names the cause."""


@dataclass
class Run:
    code: int = 0
    lines: list[str] = field(default_factory=list)  # What the console would show.
    verdicts: dict[str, dict[str, Any]] = field(default_factory=dict)
    runs: int = 0
    stderr: str = ""  # With what the runtimes have printed.

    def said(self, prefix: str) -> list[str]:
        return [line.removeprefix(prefix) for line in self.lines if line.startswith(prefix)]

    def error(self) -> Exception:
        """Why the run gave no result."""
        if errors := self.said("ERROR: "):
            return (InputError if self.code == 1 else RuntimeError)("\n".join(errors))
        return RuntimeError(f"dxp-fuzz ended with status {self.code}:\n{self.stderr[-2000:]}")


def as_flags(settings: Mapping[str, Any]) -> list[str]:
    def word(value: Any) -> str:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list | tuple):
            if split := [one for one in map(word, value) if "," in one]:
                raise InputError(f"{split[0]} holds a comma, which cannot stand in a list.")
            return ",".join(map(word, value))
        return str(int(value) if isinstance(value, bool) else value)

    return [f"-{name}={word(value)}" for name, value in settings.items() if value is not None]


class Progress:
    """Shows the share of the time or of the runs that is used, whichever is larger."""

    def __init__(self, settings: Mapping[str, Any], shown: bool | None) -> None:
        self.seconds = float(settings.get("max_total_time") or 0)
        self.runs = int(settings.get("runs") or 0)
        self.start = time.monotonic()
        if shown is None:
            shown = sys.stderr.isatty() or "ipykernel" in sys.modules
        limited = self.seconds > 0 or self.runs > 0
        layout = ("{percentage:3.0f}%|{bar}| " if limited else "") + "{elapsed} {desc}"
        self.bar = tqdm(total=1, desc="Loading", bar_format=layout, disable=not shown, leave=False)

    def take(self, event: Mapping[str, Any]) -> None:
        if step := event.get("progress"):
            self.bar.set_description_str(f"{step['step']}: {step['share']:.0%}", refresh=False)
        if status := event.get("status"):
            text = f"{status['runs']:,} runs, {status['findings']:,} findings"
            self.bar.set_description_str(text, refresh=False)

    def show(self, runs: int) -> None:
        by_time = (time.monotonic() - self.start) / self.seconds if self.seconds > 0 else 0
        self.bar.n = min(max(by_time, runs / self.runs if self.runs > 0 else 0), 1)
        self.bar.refresh()


def new_events(file: BinaryIO) -> Iterator[dict[str, Any]]:
    while (line := file.readline()).endswith(b"\n"):
        yield json.loads(line)
    file.seek(-len(line), os.SEEK_CUR)


def follow(process: subprocess.Popen[bytes], events: BinaryIO, progress: Progress) -> Run:
    run = Run()
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
        for event in new_events(events):
            progress.take(event)
            if "line" in event:
                run.lines.append(event["line"])
                if done := re.match(r"Done (\d+) runs", event["line"]):
                    run.runs = int(done[1])
            if "verdict" in event:
                run.verdicts[event["verdict"]["model"]] = event["verdict"]
            if "status" in event:
                run.runs = event["status"]["runs"]
        if process.returncode is not None:
            run.code = process.returncode
            return run
        progress.show(run.runs)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Lets the run save what it has found. A second Ctrl-C does not wait for that."""
    try:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_STOP)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def run_command(
    paths: Sequence[Path],
    settings: Mapping[str, Any],
    in_memory: Mapping[str, Opened],
    scratch: Path,
    show_progress: bool | None,
) -> Run:
    command = [sys.executable, "-P", "-m", "dxp_fuzz", *as_flags(settings), "--", *map(str, paths)]
    progress = Progress(settings, show_progress)
    with (
        progress.bar,
        open(scratch / "events", "w+b") as events,
        open(scratch / "stderr", "w+", errors="replace") as stderr,
        Server(in_memory) as server,
    ):
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=stderr,
            stderr=stderr,
            env=os.environ | {EVENTS: events.name, CHANNEL: str(server.channel)},
            pass_fds=[server.channel],
            start_new_session=True,
        )
        try:
            run = follow(process, events, progress)
        finally:
            stop(process)
        stderr.seek(0)
        run.stderr = stderr.read()
    return run

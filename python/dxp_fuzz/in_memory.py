"""Lets a campaign's process call the models that live in the interpreter.

For each such model, the campaign starts a host as it does for any runtime. That host hands its
pipes to the interpreter, which answers from a forked copy of itself. If the model crashes, only the
copy dies. A model that does not work in a copy, as on CUDA, is called in a thread instead.
"""

import gc
import os
import select
import signal
import socket
import threading
import time
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, Self

from .command import die_with_parent
from .runtimes.messages import Message, Pipes
from .runtimes.model import Opened

# The number of a socket that the campaign's processes inherit.
CHANNEL = "DXP_FUZZ_CHANNEL"
SECONDS_ASLEEP = 3

# What a copy tells the interpreter before it sends its first answer, or in place of that.
WORKS, EXPORTED, FAILS = b"w", b"e", b"f"


def hand_over(path: str, pipes: Pipes) -> None:
    """In the host: returns once the interpreter is done with the pipes."""
    ours, theirs = socket.socketpair()
    with socket.socket(fileno=int(os.environ[CHANNEL])) as channel, theirs:
        socket.send_fds(channel, [path.encode()], [pipes.reading, pipes.writing, theirs.fileno()])
    ours.recv(1)


def processor_time(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]


class Connection:
    """One host's requests. `lifeline` becomes readable when the campaign has killed that host."""

    def __init__(self, name: str, model: Opened, pipes: Pipes, lifeline: socket.socket) -> None:
        self.name = name
        self.model = model
        self.pipes = pipes
        self.lifeline = lifeline

    def serve(self) -> None:
        with self.lifeline, self.pipes, suppress(BrokenPipeError):
            self.pipes.send(self.model.greeting())
            while request := self.pipes.receive():
                if self.model.forks is False or not self.serve_in_copy(request):
                    self.pipes.send(self.answer_here(request))
            # Copies hold the socket too, so closing it would not be noticed.
            with suppress(OSError):
                self.lifeline.shutdown(socket.SHUT_RDWR)

    def answer_here(self, request: Message) -> Message:
        answer = self.model.answer(request)
        if self.model.forks is None and "error" not in answer.fields:
            self.model.forks = False
            warnings.warn(
                f"{self.name} does not answer in a forked process, so it runs in this one, "
                "which a crash in it would end.",
                stacklevel=1,
            )
        return answer

    def serve_in_copy(self, request: Message) -> bool:
        """Returns whether the request is dealt with. The copy goes on to serve those after it."""
        news, telling = os.pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pid = os.fork()
        if pid == 0:
            self.be_copy(request, telling)
        try:
            if not self.wait_for(pid, news):
                return False
            status = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            os.close(news)
            os.close(telling)
        if status and status.si_code != os.CLD_EXITED:
            name = signal.strsignal(status.si_status)
            self.pipes.send(Message({"error": f"it died of signal {status.si_status} ({name})."}))
        elif status and self.told != EXPORTED and not self.pipes.ended():
            self.pipes.send(Message({"error": f"it exited with status {status.si_status}."}))
        return True

    def wait_for(self, pid: int, news: int) -> bool:
        """Waits until the copy or the host has ended. Returns False if the copy is of no use."""
        self.told = b""
        used, since = processor_time(pid), time.monotonic()
        while True:
            ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)
            ready = select.select([news, self.lifeline], [], [], 0 if ended else 0.02)[0]
            if news in ready:
                self.told = os.read(news, 1)
                if self.told == FAILS:
                    return False
                if self.told == WORKS:
                    self.model.forks = True
            elif ended or ready:
                return True
            elif self.model.forks is None:
                # A copy lacks the other threads, and sleeps for ever if it waits for one of them.
                if (now := processor_time(pid)) != used:
                    used, since = now, time.monotonic()
                elif time.monotonic() - since > SECONDS_ASLEEP:
                    return False

    def be_copy(self, request: Message, telling: int) -> NoReturn:
        try:
            die_with_parent()
            os.setsid()  # The user's Ctrl-C would look like a crash.
            # The interpreter's handlers, such as pytest's, would report the crash as their own.
            for crash in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT):
                signal.signal(crash, signal.SIG_DFL)
            gc.freeze()  # A collection would touch, and so copy, all that the interpreter holds.
            self.model.prepare_copy()
            answer = self.model.answer(request)
            exports = request.fields["do"] == "export"
            if "error" in answer.fields and not exports and self.model.forks is None:
                os.write(telling, FAILS)
            else:
                os.write(telling, EXPORTED if exports else WORKS)
                self.pipes.send(answer)
                if not exports:
                    self.model.serve(self.pipes)
        finally:
            os._exit(0)


class Server:
    """Serves the models, by their paths on the command line, for as long as it is entered."""

    def __init__(self, models: Mapping[str, Opened]) -> None:
        self.models = models
        self.ours, self.theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.channel = self.theirs.fileno()
        self.threads = [threading.Thread(target=self.accept, daemon=True)]

    def __enter__(self) -> Self:
        self.threads[0].start()
        return self

    def __exit__(self, *_: object) -> None:
        with self.ours, self.theirs:
            self.ours.shutdown(socket.SHUT_RD)
            for thread in self.threads:
                thread.join(1)  # A model that hangs in its thread cannot be stopped.

    def accept(self) -> None:
        while (message := socket.recv_fds(self.ours, 4096, 3))[0]:
            path, (reading, writing, lifeline) = message[0].decode(), message[1]
            pipes, host = Pipes(reading, writing), socket.socket(fileno=lifeline)
            connection = Connection(path.removeprefix("python:"), self.models[path], pipes, host)
            thread = threading.Thread(target=connection.serve, daemon=True)
            thread.start()
            self.threads.append(thread)

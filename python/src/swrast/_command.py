"""Runs the `swrast` command for an answer."""

from __future__ import annotations

import subprocess

from swrast._error import Error
from swrast._files import executable


def ask(*arguments: str, answers: tuple[int, ...] = (0,)) -> subprocess.CompletedProcess[str]:
    """Gives what the command has printed. Any status outside `answers` raises `Error`, with the command's reason."""
    program = executable()
    try:
        done = subprocess.run(
            [program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise Error(f"cannot run {program}: {error.strerror}") from None
    if done.returncode not in answers:
        # The lines after the first paragraph only point at the command's help.
        reason = done.stderr.strip().partition("\n\n")[0].removeprefix("swrast: ").removeprefix("error: ")
        raise Error(reason or f"{program} ended with status {done.returncode}")
    return done

"""Follows the file that `SWRAST_LOG` names. docs/command.md describes its lines."""

from __future__ import annotations

import os
import shutil
import tempfile
from io import FileIO
from pathlib import Path

VARIABLE = "SWRAST_LOG"


def events(text: str, word: str) -> list[str]:
    """The rest of each line that starts with `word`."""
    parts = (line.partition(" ") for line in text.split("\n"))
    return [rest for first, _, rest in parts if first == word]


def reports(text: str, word: str = "failure") -> list[str]:
    """The same without the name of the check, and once for all the processes that have written it."""
    return list(dict.fromkeys(event.partition(" ")[2] for event in events(text, word)))


class Log:
    """A log of this process and its children alone, so that workers of xdist do not see each other's reports."""

    def __init__(self) -> None:
        self._folder = tempfile.mkdtemp(prefix="swrast-")
        self._path = Path(self._folder, "log").absolute()
        self._path.touch()
        self._position = 0
        #: The user's log, or that of an enclosing `swrast run`.
        self._inherited = os.environ.get(VARIABLE, "")
        self._outer = Path(self._inherited).absolute() if self._inherited.strip() else None
        os.environ[VARIABLE] = str(self._path)

    def read_new(self) -> str:
        """The whole lines that have come since the last call."""
        # Tests replace `open` now and then, and this runs before their patches are undone.
        with FileIO(self._path) as file:
            file.seek(self._position)
            data = file.readall()
        whole = data[: data.rfind(b"\n") + 1]
        self._position += len(whole)
        return whole.decode(errors="replace")

    def close(self, pass_on: str) -> None:
        """Deletes the file, and adds lines to the log that was inherited."""
        if self._inherited:
            os.environ[VARIABLE] = self._inherited
        else:
            os.environ.pop(VARIABLE, None)
        shutil.rmtree(self._folder, ignore_errors=True)
        if self._outer is not None:
            with FileIO(self._outer, "a") as file:
                file.write(pass_on.encode())

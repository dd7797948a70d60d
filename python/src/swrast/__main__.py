"""The `swrast` console script and `python -m swrast`, which hand over to the executable."""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from swrast._error import Error
from swrast._files import executable

#: What the executable gives for an error of its own.
ERROR_STATUS = 2


def _hand_over(program: Path, arguments: list[str]) -> NoReturn:
    if sys.platform == "win32":
        # Windows has no exec. Its console sends Ctrl-C to every process, so this one only has to outlast the other.
        for key in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(key, lambda *_: None)
        # Python takes the 32 bits of a crash's code only as a signed number.
        sys.exit(ctypes.c_int32(subprocess.call([program, *arguments])).value)
    else:
        # Python ignores these two from its start, which the user's program would inherit.
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.execv(program, [str(program), *arguments])


def main() -> NoReturn:
    try:
        _hand_over(executable(), sys.argv[1:])
    except Error as error:
        print(f"swrast: {error}", file=sys.stderr)
    except OSError as error:
        print(f"swrast: cannot run {executable()}: {error.strerror}", file=sys.stderr)
    sys.exit(ERROR_STATUS)


if __name__ == "__main__":
    main()

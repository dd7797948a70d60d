"""What the scripts that check clients share."""

import os
import re
import struct
import subprocess
import time

import numpy as np


def run(*command, **variables):
    """Runs a program, which must succeed, and returns all that it printed."""
    command = [str(word) for word in command]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True)
    printed = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == 0, f"{command[0]} ended with {done.returncode}:\n{printed[-4000:]}"
    return printed


def find(pattern, text):
    """The first group of the first match."""
    match = re.search(pattern, text)
    assert match, f"nothing like {pattern} in:\n{text[-4000:]}"
    return match[1]


def report_device(name):
    print("device:", name)


def assert_close(got, expected, tolerance):
    np.testing.assert_allclose(np.asarray(got, dtype=np.float64), expected, rtol=0, atol=tolerance)


def screenshot():
    """The 24-bit screen, as rows of RGB pixels."""
    dump = subprocess.run(["xwd", "-root", "-silent"], stdout=subprocess.PIPE, check=True).stdout
    width, height = struct.unpack_from(">II", dump, 16)
    # Pixels have three bytes, and not four, if a window has a colour map of its own.
    bits, pitch = struct.unpack_from(">II", dump, 44)
    rows = np.frombuffer(dump[-pitch * height :], np.uint8).reshape(height, pitch)
    return rows[:, : width * bits // 8].reshape(height, width, bits // 8)[..., 2::-1]


def watch(command, check, **variables):
    """Runs a windowed program until `check` accepts a screenshot, and returns what the program printed."""
    with open("printed.txt", "w+", errors="replace") as log:
        program = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)
        try:
            for attempts_left in reversed(range(150)):
                time.sleep(0.2)
                assert program.poll() is None, f"ended with {program.returncode}; see {os.path.abspath(log.name)}"
                try:
                    check(screenshot())
                    break
                except AssertionError:
                    if not attempts_left:
                        raise
        finally:
            program.kill()
            program.wait()
        log.seek(0)
        return log.read()

"""Names a test's pictures, so that no two share a file on any file system."""

from __future__ import annotations

import hashlib
import re

#: Leaves room for the folders within the 260 characters that many programs on Windows allow a path.
_MOST_CHARACTERS = 80
_UNSAFE = re.compile(r"[^A-Za-z0-9_.-]+")


def file_stem(test: list[str], picture: str | None) -> str:
    """`Class.function-parameters@picture`, from the names of the test's nodes below its file.

    If that loses anything, also by the letter case that Windows and macOS ignore, a hash of the full name follows. It
    depends on no other test, so choosing or adding tests renames nothing.
    """
    function, bracket, parameters = test[-1].partition("[")
    parts = [("", ".".join([*test[:-1], function]))]
    if bracket:
        parts.append(("-", parameters.removesuffix("]")))
    if picture is not None:
        parts.append(("@", picture))

    stem = "".join(mark + _UNSAFE.sub("_", text) for mark, text in parts)[:_MOST_CHARACTERS]
    is_exact = stem == "".join(mark + text for mark, text in parts) and not any(_UNSAFE.search(it) for _, it in parts)
    if is_exact and stem == stem.lower():
        return stem
    whole = "\0".join(mark + text for mark, text in parts).encode(errors="surrogatepass")
    return f"{stem}-{hashlib.sha256(whole).hexdigest()[:8]}"

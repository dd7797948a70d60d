"""checksums.py FOLDER: writes SHA256SUMS for the packages there, as `sha256sum --check` reads it."""

import hashlib
import sys
from pathlib import Path

folder = Path(sys.argv[1])
packages = sorted(path for path in folder.glob("swrast*") if path.is_file())
lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in packages]
(folder / "SHA256SUMS").write_bytes("".join(lines).encode())
print(folder / "SHA256SUMS")

"""archive.py FOLDER FILE: packs a folder as a .tar.gz or .zip file, with nothing of the builder's account or umask."""

import shutil
import sys
import tarfile
from pathlib import Path


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    # A fraction of a second would take an extended header.
    entry.mtime = int(entry.mtime)
    return entry


folder, archive = map(Path, sys.argv[1:])
if archive.suffix == ".zip":
    shutil.make_archive(str(archive.with_suffix("")), "zip", folder.parent, folder.name)
else:
    with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
        tar.add(folder, folder.name, filter=anonymous)

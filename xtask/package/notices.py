"""Writes the licences of all that is linked into the binaries. The arguments after `--` choose Cargo's packages."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

LICENCE_FILE = re.compile(r"licen[cs]e|unlicense|copying|copyright|notice", re.IGNORECASE)
RUST_NOTICES = "THIRD-PARTY-RUST.html"
MINGW_COPYRIGHT = Path("/usr/share/doc/mingw-w64-common/copyright")

#: What it is for, and the text.
Notice = tuple[str, str]


def printed(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, encoding="utf-8").stdout


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip("\n")


def linked_crates(target: str, packages: list[str]) -> list[dict[str, Any]]:
    """Cargo's records of the crates that are not the project's own. Macros and build scripts are not linked."""
    cargo = os.environ.get("CARGO", "cargo")
    # The metadata alone would count the features that the workspace's tools and tests turn on.
    tree = printed(cargo, "tree", *packages, "--target", target, "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines() if line}
    metadata = json.loads(printed(cargo, "metadata", "--locked", "--format-version=1", "--filter-platform", target))
    records = {(crate["name"], f"v{crate['version']}"): crate for crate in metadata["packages"]}
    return [records[name, version] for name, version in sorted(linked) if records[name, version]["source"]]


def crate_notices(crate: dict[str, Any], standard_texts: Path) -> Iterator[Notice]:
    title, root = f"{crate['name']} {crate['version']}", Path(crate["manifest_path"]).parent
    named = [path for path in sorted(root.iterdir()) if LICENCE_FILE.match(path.name)]
    files = [file for path in named for file in [path, *sorted(path.rglob("*"))] if file.is_file()]
    if not files:
        # The crate only names its licence. The list at the top has its authors.
        names = [word for word in re.findall(r"[\w.-]+", crate["license"] or "") if word not in ("AND", "OR", "WITH")]
        files = [path for name in names if (path := standard_texts / f"{name}.txt").exists()]
        needs_all = "OR" not in (crate["license"] or "").split()
        if not files or (needs_all and len(files) < len(names)):
            sys.exit(f"{title} has no licence file, and Rust has no text for {crate['license']}")
    for file in files:
        yield title, read(file)


def runtime_notices(linker: str, target: str) -> Iterator[Notice]:
    """Those of what the linker adds."""
    if linker == "zig":
        zig = Path(str(distribution("ziglang").locate_file("ziglang")))
        yield "Zig's compiler-rt", read(zig / "LICENSE")
        if "linux" in target:
            yield "LLVM's libunwind", read(zig / "lib/libunwind/LICENSE.TXT")
    elif linker == "mingw":
        yield "The MinGW-w64 runtime", read(MINGW_COPYRIGHT)


def registry_notice() -> Notice:
    comments = (element for _, element in ElementTree.iterparse("vk.xml") if element.tag == "comment")
    return "vk.xml, from which the driver's tables are generated", (next(comments).text or "").strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--target", required=True)
    parser.add_argument("--linker", required=True)
    parser.add_argument("packages", nargs="+")
    arguments = parser.parse_args()
    rust = Path(printed("rustc", "--print", "sysroot").strip(), "share/doc/rust")
    crates = linked_crates(arguments.target, arguments.packages)

    notices = [notice for crate in crates for notice in crate_notices(crate, rust / "licenses")]
    notices += [*runtime_notices(arguments.linker, arguments.target), registry_notice()]
    if arguments.linker == "mingw":
        exception = read(rust / "licenses/GCC-exception-3.1.txt")
        notices.append(("libgcc, under GPL-3.0-or-later with this exception", exception))
    owners: dict[str, list[str]] = {}
    for owner, text in notices:
        owners.setdefault(text, []).append(owner)

    lines = [f"swrast for {arguments.target} contains Rust's standard library, whose notices are in {RUST_NOTICES},"]
    lines += ["and these crates. Their licences follow, each text once, with those of its other parts.", ""]
    for crate in crates:
        authors = ", ".join(crate["authors"]) or f"the {crate['name']} authors"
        lines.append(f"{crate['name']} {crate['version']}: {crate['license']}; by {authors}")
    for text, names in owners.items():
        lines += ["", "=" * 80, *dict.fromkeys(names), "-" * 80, text]

    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "THIRD-PARTY-NOTICES.txt").write_bytes("\n".join([*lines, ""]).encode())
    shutil.copyfile(rust / "COPYRIGHT-library.html", arguments.output / RUST_NOTICES)


main()

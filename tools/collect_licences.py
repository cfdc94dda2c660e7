"""Copies the licences of the conda packages whose code is in the wheel: ENVIRONMENT FOLDER."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path

PACKAGES = (
    *("bzip2", "cereal", "cli11", "elfutils", "fmt", "isa-l", "libabseil", "libarchive"),
    *("libiconv", "liblzma", "libprotobuf", "libzlib", "nlohmann_json", "openssl", "simdjson"),
    *("tomlplusplus", "zstd"),
)


def main(environment: Path, folder: Path) -> None:
    # Those of libgcc and libstdc++ are installed.
    shutil.copytree(environment / "share" / "licenses" / "gcc-libs", folder / "gcc")
    records = [json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json")]
    by_name = {record["name"]: record for record in records}
    for name in PACKAGES:
        record = by_name[name]
        licences = Path(record["extracted_package_dir"]) / "info" / "licenses"
        if not licences.is_dir():
            sys.exit(f"{licences} is gone from conda's cache; remove {environment} and try again")
        shutil.copytree(licences, folder / f"{name}-{record['version']}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

"""Delete old installers, archives and unfinished downloads from ~/Downloads."""

import os
import stat
import sys
import time
from pathlib import Path

SECONDS_A_DAY = 24 * 60 * 60


def describe_size(size: float) -> str:
    if size < 1000:
        return f"{size:.0f} B"
    for unit in ("kB", "MB"):
        size /= 1000
        if size < 1000:
            return f"{size:.1f} {unit}"
    return f"{size / 1000:.1f} GB"


def main() -> None:
    days = os.environ.get("KEEP_DAYS", "")
    if not days.isdecimal() or int(days) < 1:
        sys.exit(f"KEEP_DAYS is {days!r}: set it to a whole number of days, 1 or more, in procedure.toml")
    endings = tuple(os.environ.get("ENDINGS", "").lower().split())
    if not endings or not all(ending.startswith(".") for ending in endings):
        sys.exit('set ENDINGS in procedure.toml to endings with their dots, such as ".zip .deb"')

    downloads = Path.home() / "Downloads"
    cutoff = time.time() - int(days) * SECONDS_A_DAY
    sizes = []
    for path in sorted(downloads.iterdir()) if downloads.exists() else []:
        if path.name.lower().endswith(endings):
            file = path.lstat()
            if stat.S_ISREG(file.st_mode) and file.st_mtime < cutoff:
                path.unlink()
                sizes.append(file.st_size)

    files = "file" if len(sizes) == 1 else "files"
    summary = f"Deleted {len(sizes)} {files} older than {days} days from ~/Downloads ({describe_size(sum(sizes))})"
    print(summary)
    if sizes and (notice := os.environ.get("DAYLILY_NOTICE")):
        with Path(notice).open("a", encoding="utf-8") as notices:
            print(summary, file=notices)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error).replace(str(Path.home()), "~"))

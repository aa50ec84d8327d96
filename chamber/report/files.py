"""Save a report and its figures, all or none. Only an earlier report's files are replaced."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from chamber.errors import InputError
from chamber.files import naming, replacing_all

OPENING = '<!DOCTYPE html>\n<html lang="en" data-generator="chamber report">\n'
"""By this, a report is known."""
_DIGESTS = ".digests"
"""A file of hashes of the figures as written. A figure that was edited is never replaced."""
_ADVICE = "move it, or choose another --out"


def figure_folder(out: Path) -> Path:
    return out.with_name(f"{out.stem}-figures")


def check(out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"--out {out}: must name a file that ends in .html")
    if out.exists():
        with out.open(encoding="utf-8", errors="replace") as file:
            if file.read(len(OPENING)) != OPENING:
                raise InputError(f"{out}: exists, and is not a report: {_ADVICE}")
    if (folder := figure_folder(out)).exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and the figures need that name: {_ADVICE}")


def _digest(path: Path, content: bytes) -> str:
    """Hash the name too, since a renamed copy belongs to the user."""
    return sha256(path.name.encode(errors="replace") + content).hexdigest()


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _earlier(folder: Path) -> dict[Path, bytes]:
    if not (listing := folder / _DIGESTS).exists():
        return {}
    known = listing.read_text("ascii", "replace").split()
    found = {p: _content(p) for p in folder.iterdir() if p.suffix in (".svg", ".pdf")}
    return {p: data for p, data in found.items() if data and _digest(p, data) in known}


def save(out: Path, html: str, figures: Mapping[str, bytes]) -> None:
    folder = figure_folder(out)
    earlier, wanted = _earlier(folder), {folder / name: data for name, data in figures.items()}
    changes, stale = {}, [path for path in earlier if path not in wanted]
    for path, content in wanted.items():
        with naming(path):
            if path.exists() and path.read_bytes() == content:
                continue
        if path.exists() and path not in earlier:
            raise InputError(f"{path}: exists, and is not as a report left it: {_ADVICE}")
        changes[path] = content
    (folder if wanted else out.parent).mkdir(parents=True, exist_ok=True)
    if wanted:
        changes[folder / _DIGESTS] = "".join(f"{_digest(*f)}\n" for f in wanted.items()).encode()
    changes[out] = html.encode(errors="replace")
    with replacing_all(list(changes), deleting=stale) as partials:
        for (path, content), partial in zip(changes.items(), partials, strict=True):
            with naming(path):
                partial.write_bytes(content)

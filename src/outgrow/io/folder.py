"""The folder that `outgrow fit` writes into, whose files change together and may stand among other people's.

New files are made in ``outgrow-work/staging``. Renaming that to ``ready`` commits them; they are then moved into
place. A run that dies before the rename has changed nothing, and one that dies after it is finished by the next.
A manifest of checksums says which files are outgrow's: no other is ever replaced or removed.
"""

from __future__ import annotations

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from outgrow.errors import OutgrowError
from outgrow.io.atomic import flush, move_together, writing
from outgrow.io.written import describe, is_unchanged

WORK = "outgrow-work"
_MANIFEST = f"{WORK}/manifest.json"
_LOCK = f"{WORK}/lock"


@dataclass(frozen=True)
class Folder:
    """An output folder that this process has locked."""

    path: Path

    def is_ours(self, name: str) -> bool:
        """Whether the file, or the folder of parts, exists and is exactly as outgrow wrote it."""
        entry = self._manifest().get(name)
        return entry is not None and is_unchanged(self.path / name, entry)

    def check_replaceable(self, names: Iterable[str]) -> None:
        """Refuse if any of these names is taken by a file that outgrow did not write, or that has changed since."""
        for name in names:
            if os.path.lexists(self.path / name) and not name.startswith(WORK) and not self.is_ours(name):
                why = "has changed since outgrow wrote it" if name in self._manifest() else "is not outgrow's"
                raise OutgrowError(
                    f"{self.path / name} {why}, so it will not be replaced. Move it, or give --out another folder."
                )

    @contextmanager
    def updating(self, *, keep: Iterable[Path] = ()) -> Iterator[Path]:
        """Yield a folder to fill. Its files then replace the earlier outputs together. Those in `keep` stay."""
        staging = self.path / WORK / "staging"
        try:
            with writing(self.path):
                (staging / WORK).mkdir(parents=True)
                yield staging
                files = {
                    file.relative_to(staging).as_posix(): file
                    for file in (*staging.iterdir(), *(staging / WORK).iterdir())
                }
                del files[WORK]
                self.check_replaceable(files)
                kept = {path.resolve() for path in keep}
                stale = [name for name in self._manifest() if name not in files and self.is_ours(name)]
                manifest = {
                    "files": {name: describe(file) for name, file in files.items()},
                    "stale": [name for name in stale if (self.path / name).resolve() not in kept],
                }
                (staging / _MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
                flush(staging)
                staging.rename(staging.with_name("ready"))
                self.recover()
        finally:
            self.recover()

    def recover(self) -> None:
        """Throw away an update that was not committed, and finish one that was."""
        ready = self.path / WORK / "ready"
        shutil.rmtree(ready.with_name("staging"), ignore_errors=True)
        with writing(self.path):
            if (ready / _MANIFEST).exists():
                manifest = json.loads((ready / _MANIFEST).read_text(encoding="utf-8"))
                for name in filter(self.is_ours, manifest["stale"]):
                    os.replace(self.path / name, ready / f"old-{secrets.token_hex(6)}")
                waiting = [name for name in manifest["files"] if _inside(name) and (ready / name).exists()]
                self.check_replaceable(waiting)
                for name in (*waiting, _MANIFEST):
                    old = [(self.path / name, ready / f"old-{secrets.token_hex(6)}")]
                    move_together([*old * os.path.lexists(self.path / name), (ready / name, self.path / name)])
        shutil.rmtree(ready, ignore_errors=True)

    def _manifest(self) -> dict[str, dict[str, int | str]]:
        try:
            files = json.loads((self.path / _MANIFEST).read_text(encoding="utf-8"))["files"]
        except (OSError, ValueError, KeyError):
            return {}
        return {name: entry for name, entry in files.items() if _inside(name)}


@contextmanager
def open_folder(path: Path) -> Iterator[Folder]:
    """Create and lock the folder. If nothing comes to be written, what was created is removed again."""
    if path.exists() and not path.is_dir():
        raise OutgrowError(f"{path} is a file. Give the name of a folder.")
    work = path / WORK
    if work.is_dir() and any(work.iterdir()) and not any((path / name).exists() for name in (_LOCK, _MANIFEST)):
        raise OutgrowError(f"{work} is not outgrow's, so it will not be used. Move it, or give --out another folder.")
    created = [folder for folder in (work, path, *path.parents) if not folder.exists()]
    lock = FileLock(path / _LOCK, timeout=0)
    with writing(path):
        work.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise OutgrowError(f"Another outgrow is at work in {path}. Wait for it, or use another folder.") from None
    try:
        folder = Folder(path)
        folder.recover()
        yield folder
    finally:
        lock.release()
        if created and {file.name for file in work.iterdir()} <= {"lock"}:
            with suppress(OSError):
                (path / _LOCK).unlink(missing_ok=True)
                for empty in created:
                    empty.rmdir()


def _inside(name: str) -> bool:
    """A manifest may come from anywhere, and names only files of its own folder."""
    return Path(name).parent in (Path(), Path(WORK)) and Path(name).name not in ("", "..")

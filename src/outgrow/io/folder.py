"""The folder that `outgrow fit` writes into. Its outputs are replaced together, and other files in it are left alone.

New outputs are written to ``outgrow-work/staging``, which is renamed to ``ready`` to commit them, and are then moved
into place. A run killed before the rename has changed nothing, and one killed after it is completed by the next run.
A manifest of checksums says which files are outgrow's.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from outgrow.errors import OutgrowError
from outgrow.io.atomic import NOTHING_REPLACED, clear_drafts, flush, replace_together, writing
from outgrow.io.written import contents, describe, is_unchanged

WORK = "outgrow-work"
_MANIFEST = f"{WORK}/manifest.json"
_LOCK, _STAGING, _READY = f"{WORK}/lock", f"{WORK}/staging", f"{WORK}/ready"


@dataclass(frozen=True)
class Folder:
    """An output folder that this process has locked."""

    path: Path

    def is_ours(self, name: str) -> bool:
        """Whether the file, or the folder of parts, exists and is exactly as outgrow wrote it."""
        entry = self._manifest().get(name)
        return entry is not None and is_unchanged(self.path / name, entry)

    def check_replaceable(self, names: Iterable[str]) -> None:
        """Refuse if one of these files is not outgrow's, has changed, or is held open by another program."""
        for name in names:
            file = self.path / name
            if os.path.lexists(file) and not name.startswith(WORK) and not self.is_ours(name):
                why = "has changed since outgrow wrote it" if name in self._manifest() else "is not outgrow's"
                raise OutgrowError(f"{file} {why}, so it will not be replaced. Move it, or give --out another folder.")
            if file.is_file():
                with writing(file):
                    os.replace(file, file)  # changes nothing, but Windows refuses it for a file that is open

    @contextmanager
    def updating(self, *, keep: Iterable[Path] = ()) -> Iterator[Path]:
        """Yield a folder to fill, whose files then replace all the earlier outputs except those in `keep`."""
        staging, ready = self.path / _STAGING, self.path / _READY
        try:
            with writing(self.path):
                (staging / WORK).mkdir(parents=True)
                yield staging
                names = sorted((contents(staging) - {WORK}) | {f"{WORK}/{name}" for name in contents(staging / WORK)})
                kept = {path.resolve() for path in keep}
                stale = [name for name in self._manifest() if (self.path / name).resolve() not in kept]
                manifest = {
                    "files": {name: describe(staging / name) for name in names},
                    "stale": [name for name in stale if name not in names],
                }
                (staging / _MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
                flush(staging)
                staging.rename(ready)
            with suppress(OSError):  # the moves could not be undone, so `recover` has to complete them
                try:
                    self._move_into_place()
                except OutgrowError:
                    ready.rename(staging)
                    raise
        finally:
            self.recover()

    def recover(self) -> None:
        """Discard an update that was not committed, and complete one that was."""
        shutil.rmtree(self.path / _STAGING, ignore_errors=True)
        if (self.path / _READY / _MANIFEST).exists():
            try:
                with writing(self.path):
                    self._move_into_place()
            except OutgrowError as error:
                cause = str(error).removesuffix(NOTHING_REPLACED)
                raise OutgrowError(f"An interrupted run has left {self.path} partly updated. {cause}") from error
        shutil.rmtree(self.path / _READY, ignore_errors=True)

    def _move_into_place(self) -> None:
        """Move what is still waiting in ``ready``. The manifest goes last, so it marks the update as unfinished."""
        ready = self.path / _READY
        manifest = json.loads((ready / _MANIFEST).read_text(encoding="utf-8"))
        waiting = [name for name in manifest["files"] if _inside(name) and (ready / name).exists()]
        self.check_replaceable(waiting)
        names = (*filter(self.is_ours, manifest["stale"]), *waiting, _MANIFEST)
        replace_together({self.path / name: ready / name for name in names}, ready)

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
    if work.is_dir() and contents(work) and not any((path / name).exists() for name in (_LOCK, _MANIFEST, _READY)):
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
        clear_drafts(path)
        clear_drafts(work)
        yield folder
    finally:
        lock.release()
        if created and contents(work) <= {"lock"}:
            with suppress(OSError):
                (path / _LOCK).unlink(missing_ok=True)
                for empty in created:
                    empty.rmdir()


def _inside(name: str) -> bool:
    """Whether a name in a manifest stays within the folder. A manifest is not trusted to."""
    return Path(name).parent in (Path(), Path(WORK)) and Path(name).name not in ("", "..")

"""The sizes past which outgrow refuses at once. docs/inputs.md lists them."""

from __future__ import annotations

from dataclasses import dataclass

from outgrow.errors import OutgrowError


@dataclass(frozen=True)
class Limit:
    """The most of one thing that outgrow takes, and what to do with more."""

    things: str
    most: int
    fix: str

    def check(self, count: int, where: str = "") -> None:
        """Refuse `count` things if that is too many. `where` names their place, such as "column 'text'"."""
        if count > self.most:
            place = f" in {where}" if where else ""
            raise OutgrowError(f"{count:,} {self.things}{place}: the limit is {self.most:,}. {self.fix}")


CLASSES = Limit("classes", 5_000, "Check that the teacher column holds labels, or merge rare classes.")
GRADES = Limit("grades", 101, "Treat so fine a scale as numbers: StudentRegressor, or --task regression.")
COLUMNS = Limit("columns", 20_000, "Drop some, or pass wide features as a sparse matrix.")
LANDMARKS = Limit("landmarks", 16_384, "Use fewer: time grows with their cube, and a few thousand are usually enough.")
GOLD_ROWS = Limit(
    "gold rows",
    100_000,
    "If a code such as -1 means no label, leave those rows blank. Otherwise train an ordinary model.",
)
TEACHERS = Limit("teachers", 2_000, "Drop the least reliable ones.")
CELL_LENGTH = Limit("characters", 10_000_000, "Look for an unclosed quote, or shorten the cell.")
MODEL_BYTES = Limit("bytes", 4_000_000_000, "Check that this is a model file written by outgrow.")

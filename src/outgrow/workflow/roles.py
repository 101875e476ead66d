"""The columns that hold answers (teachers, gold) or groups, as the options name them."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass, replace

from outgrow.errors import OutgrowError
from outgrow.io.source import name_key
from outgrow.io.tables import Table


@dataclass(frozen=True)
class Roles:
    """Column names, and the prefix of the `probabilities`. Those, or the `confidence`, belong to one teacher."""

    teachers: tuple[str, ...] = ()
    probabilities: str | None = None
    confidence: str | None = None
    gold: str | None = None
    picked_gold: str | None = None
    group: str | None = None

    @property
    def named(self) -> tuple[str, ...]:
        return (*self.teachers, *filter(None, (self.confidence, self.gold, self.picked_gold, self.group)))

    @property
    def truths(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.gold, self.picked_gold)))

    def check(self) -> None:
        """Refuse options that cannot go together, whatever the data."""
        if not self.teachers and not self.probabilities:
            raise OutgrowError("Name the column of the teacher's answers with --teacher COL.")
        if self.confidence and self.probabilities:
            raise OutgrowError("Probabilities already say how sure the teacher is. Leave out --teacher-confidence.")

    def spelt_as_in(self, table: Table) -> Roles:
        """The same roles under the table's own names. Each must be a column of it, and a different one."""
        for name in self.truths:
            if not table.lookup(name) and (name.lower().endswith((".csv", ".xlsx")) or os.path.isfile(name)):
                raise OutgrowError(
                    f"{name} is a file, and --gold and --picked-gold take a column of the data. "
                    f"Give a filled sheet to outgrow fit as --gold-file {name}."
                )

        def find(name: str | None, option: str) -> str | None:
            return None if name is None else table.find(name, f"given as {option}")

        roles = Roles(
            tuple(table.find(name, "given as --teacher") for name in self.teachers),
            self.probabilities,
            find(self.confidence, "--teacher-confidence"),
            find(self.gold, "--gold"),
            find(self.picked_gold, "--picked-gold"),
            find(self.group, "--group"),
        )
        for name, uses in Counter(roles.named).items():
            if uses > 1:
                raise OutgrowError(
                    f"Column {name!r} is given {uses} times as teacher, gold or group. Give it one role."
                )
        if roles.probabilities and len(columns := roles.probability_columns(table)) < 2:
            raise OutgrowError(
                f"--probabilities needs a column for each class, such as {roles.probabilities}yes, and "
                f"{table.source.path} has {len(columns)}. For a single column, use --teacher-confidence."
            )
        return roles

    def probability_columns(self, table: Table) -> dict[str, str]:
        """Each column of probabilities, and the class that its name ends with."""
        prefix = self.probabilities or ""
        names = [name for name in table.names if prefix and name_key(name[: len(prefix)]) == name_key(prefix)]
        names = [name for name in names if name not in self.named and name[len(prefix) :]]
        joint = prefix[-1:].isalnum() and all(name[len(prefix)] in "_.: " for name in names)
        return {name: name[len(prefix) + joint :] for name in names}

    def reasons(self, table: Table) -> dict[str, str]:
        """What each column with a role is."""
        single = {self.confidence: "the teacher's confidence", self.group: "the groups"}
        return {
            **dict.fromkeys(self.teachers, "the teacher"),
            **dict.fromkeys(self.probability_columns(table), "the teacher's probabilities"),
            **dict.fromkeys(self.truths, "gold"),
            **{name: reason for name, reason in single.items() if name},
        }

    def for_new_rows(self, fitted: Roles, table: Table) -> Roles:
        """These roles, with the probabilities or confidence that a fit used if the new table has them too."""
        confidence = fitted.confidence and table.lookup(fitted.confidence)
        roles = replace(self, probabilities=fitted.probabilities, confidence=confidence)
        return roles if len(roles.probability_columns(table)) > 1 else replace(roles, probabilities=None)

"""The roles given to a table's columns so far, and the columns that are still free."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from recsql.errors import RecsqlError
from recsql.reading.columns import flag, is_row_number, listed, recognise
from recsql.reading.looks import Look


@dataclass
class Choice:
    """`chosen` maps each settled role to its column. `named` has the roles that options set."""

    label: str
    looks: dict[str, Look]
    has_header: bool
    chosen: dict[str, str | None]  # None for a role that is turned off
    ignored: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.named = set(self.chosen)
        for role, name in self.chosen.items():
            if name in self.ignored:
                raise RecsqlError(f"--{role} and --ignore both name {listed([name])}. Drop one.")

    def __getitem__(self, role: str) -> Look | None:
        name = self.chosen.get(role)
        return None if name is None else self.looks[name]

    @property
    def free(self) -> list[Look]:
        taken = {*self.chosen.values(), *self.ignored}
        return [look for name, look in self.looks.items() if name not in taken]

    @property
    def offered(self) -> list[Look]:
        """The free columns that a hint may name. An empty one would be no remedy."""
        return [look for look in self.free if look.values]

    @property
    def columns(self) -> dict[str, str]:
        users = [role for role in self.chosen if role.startswith("user")]
        order = (*users, "item", "rating", "time", "clock", "basket", "event")
        return {role: name for role in order if (name := self.chosen.get(role))}

    @property
    def left_out(self) -> list[str]:
        """The unused columns, except row numbers and columns with neither a name nor a value."""
        return [
            name
            for name, look in self.looks.items()
            if name not in self.chosen.values()
            and not (self.has_header and is_row_number(name))
            and (look.values or not look.is_named(r"column\d+$"))
        ]

    def give(self, role: str, look: Look | None) -> None:
        """Fill a role, unless it is already settled."""
        if look and role not in self.chosen:
            self.chosen[role] = look.name

    def best_named(self, role: str, among: Iterable[Look] | None = None) -> Look | None:
        names = [look.name for look in (self.free if among is None else among)]
        name = recognise(names, role, label=self.label)
        return self.looks[name] if name else None

    def give_by_name(self, role: str, kind: str | None = None) -> None:
        """Fill a role with the column that has the best name for it, or for the role `kind`.

        An empty column is taken only where leaving it out would change what the file means.
        """
        if role not in self.chosen:
            is_optional = (kind or role) in ("basket", "count", "title")
            among = [look for look in self.free if not (is_optional and look.is_empty)]
            self.give(role, self.best_named(kind or role, among))

    def flag(self, option: str, look: Look) -> str:
        """The option that names a column: by position where the source has no names."""
        position = list(self.looks).index(look.name) + 1
        return flag(option, look.name if self.has_header else str(position))

    def ask(self, problem: str, *remedies: str) -> RecsqlError:
        *others, last = filter(None, remedies)
        either = f"{', '.join(others)}, or {last}" if others else last
        return RecsqlError(f"{self.label} {problem}. Pass {either}.")

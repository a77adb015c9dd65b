"""Which column plays which role in a long table, from its names and its first values."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from recsql.reading import questions
from recsql.reading.choice import Choice
from recsql.reading.columns import Columns, find_columns, listed, named_columns
from recsql.reading.looks import Look
from recsql.reading.sheet import Sheet
from recsql.reading.values import absent

_EARLIEST_EPOCH = 1e8  # 1973; smaller numbers are taken for ratings or counts
_SAMPLED_COLUMNS = 100


@dataclass(frozen=True)
class Roles:
    """`columns` maps roles to the columns that have them. The roles are user, item, rating, time,
    clock, basket and event, and `user_2` and so on for further columns of users. With `implicit`,
    the `rating` column holds counts."""

    columns: dict[str, str]
    implicit: bool
    left_out: list[str]
    notes: list[str]


def choose_roles(
    sample: Mapping[str, Iterable[object]],
    *,
    label: str,
    numeric: Collection[str] = (),
    times: Collection[str] = (),
    implicit: bool = False,
    ignore: Columns = None,
    **options: Columns,
) -> Roles:
    """The roles in a database table, given each column's first values and the names of the
    columns that are typed as numbers or times."""
    kinds = dict.fromkeys(numeric, "number") | dict.fromkeys(times, "time")
    looks = {name: Look.of(name, values, kinds.get(name)) for name, values in sample.items()}
    names = list(looks)
    named = named_columns(names, label, **options)
    ignored = find_columns(names, ignore, label=label, option="ignore")
    choice = Choice(label, looks, True, named, ignored)
    return settle(choice, implicit=implicit, is_file=False)


def start_choice(sheet: Sheet, ignore: Columns = None, **options: Columns) -> Choice:
    """A sheet's columns, with the roles that the options name."""
    chosen = named_columns(sheet.names, sheet.label, **options)
    names = [*sheet.names[:_SAMPLED_COLUMNS], sheet.names[-1], *filter(None, chosen.values())]
    cells = (f"{sheet.cells[name]}::varchar" for name in names)
    rows = sheet.head(", ".join(f"if(is_absent({cell}), null, {cell})" for cell in cells))
    looks = {name: Look(name, []) for name in sheet.names}
    for index, name in enumerate(names):
        kind = "time" if sheet.is_time(sheet.cells[name]) else None
        looks[name] = Look.of(name, (row[index] for row in rows), kind)
        if looks[name].role and not looks[name].values:
            looks[name].is_empty = not sheet.first("1", f"not {absent(sheet, sheet.cells[name])}")
    ignored = find_columns(sheet.names, ignore, label=sheet.label, option="ignore")
    return Choice(sheet.label, looks, sheet.has_header, chosen, ignored)


def settle(
    choice: Choice, *, implicit: bool, one_user: bool = False, is_file: bool = True
) -> Roles:
    """Fill the roles that are still open, ask where they are unclear, and check the result."""
    questions.refuse_times_as_ids(choice)
    if one_user:
        questions.require_one_user(choice)
        choice.chosen["user"] = None
    if choice.has_header:
        implicit = _by_names(choice, implicit, one_user)
        questions.require_ids(choice, one_user=one_user, is_file=is_file)
        questions.ask_about_empty_ids(choice)
        if "rating" not in choice.chosen and not implicit:
            questions.ask_about_numbers(choice)
    else:
        _by_positions(choice, implicit)
    questions.check_ids(choice, one_user=one_user)
    notes = []
    if not (choice["user"] or one_user):
        notes.append("No column names a user, so the baskets count only for pairs and trends.")
    return Roles(choice.columns, implicit or not choice["rating"], choice.left_out, notes)


def _by_names(choice: Choice, implicit: bool, one_user: bool) -> bool:
    """Fill the roles from the columns' names. Returns whether the rows are interactions."""
    for role in ("user", "item"):
        choice.give_by_name(role)
    if one_user:
        choice.give_by_name("item", "title")
    if not implicit:
        choice.give_by_name("rating")
    _give_event(choice)
    give_time(choice)
    choice.give_by_name("time")
    if not (choice["user"] or one_user or choice["rating"]):
        choice.give_by_name("basket")
    if "rating" not in choice.chosen and (implicit or choice["basket"] or choice["event"]):
        choice.give_by_name("rating", "count")
        return implicit or "rating" in choice.chosen
    return implicit


def _give_event(choice: Choice) -> None:
    """Find the column of event types, by its name or by values such as `view`. A name alone is
    not always enough: `Action` may be a genre, and `type` a kind of product."""
    if "event" in choice.chosen:
        return

    def holds_types(look: Look) -> bool:
        if look.has_event_words():
            return True
        if choice["rating"] or not choice["item"] or look.is_named("type$"):
            return False
        is_plain = look.is_named(".*(type|behavio)") or look.has_words
        return is_plain and not look.is_empty and (look.has_few_values or not look.values)

    named = [look for look in choice.free if look.role == "event" and holds_types(look)]
    choice.give("event", choice.best_named("event", named))
    if choice["item"] and not choice["rating"]:
        for look in choice.free:
            is_open = not (look.role or look.has_thumbs or look.is_identifier)
            if is_open and look.has_event_words(0.9) and len(set(look.values)) > 1:
                choice.give("event", look)


def give_time(choice: Choice) -> None:
    """The column of times, whatever its name, and a column of clock times that goes with it."""
    if (named := choice["time"]) and named.has_clocks and any(x.has_times for x in choice.free):
        choice.chosen["clock"] = choice.chosen.pop("time")
    if "time" not in choice.chosen:
        held = [look for look in choice.free if look.has_times and not look.dates_something_else]
        choice.give("time", choice.best_named("time", held))
        if "time" not in choice.chosen and len(held) > 1:
            raise choice.ask(
                f"has several time columns ({listed([look.name for look in held])})",
                f"{choice.flag('time', held[0])} or whichever says when each row happened",
            )
        choice.give("time", next(iter(held), None))
    if (date := choice["time"]) and date.has_whole_days:
        places = {name: place for place, name in enumerate(choice.looks)}
        for look in choice.free:
            is_beside = abs(places[look.name] - places[date.name]) == 1
            if (is_beside or look.is_named(".*(time|clock|hour)")) and look.has_times_of_day:
                choice.give("clock", look)


def _by_positions(choice: Choice, implicit: bool) -> None:
    """Fill the roles of a file without a header. Times and event types are known by their values.
    The other columns are the user, the item and the rating, in that order."""
    if not choice.named:
        questions.refuse_matrix(choice)
    wanted = [role for role in ("user", "item") if role not in choice.chosen]
    plain = [look for look in choice.free if not (look.has_dates or look.has_clocks)]
    times = [look for look in choice.free if look.has_dates] + [
        look
        for look in plain[len(wanted) :]
        if look.has_times or 2 * sum(n >= _EARLIEST_EPOCH for n in look.numbers) > len(look.values)
    ]
    if not times and len(plain) > len(wanted):
        times = [look for look in plain if look.has_epochs][:1]
    choice.give("time", next(iter(times), None))
    if "time" in choice.chosen:
        give_time(choice)
    plain = [look for look in plain if look not in times]
    for role in wanted:
        if not plain:
            raise questions.too_few_columns(choice, role)
        choice.give(role, plain.pop(0))
    for look in plain:
        if look.has_event_words(0.9) and not look.has_thumbs:
            choice.give("event", look)
    others = [look for look in plain if look.values and look in choice.free]
    numbers = [look for look in others if not look.has_words]
    questions.ask_about_order(choice, others)
    if others and "rating" not in choice.chosen:
        if choice["event"]:
            questions.ask_about_positions(choice, numbers, implicit, may_go_on=True)
        elif len(numbers) == 1 and (implicit or others[0] in numbers):
            choice.give("rating", numbers[0])
        elif numbers or not implicit:
            questions.ask_about_positions(choice, numbers, implicit, may_go_on=False)

"""Questions about a table's columns. Each is an error that names the options which answer it.

A question offers only those options that fit the values in the file.
"""

from statistics import median

from recsql.errors import RecsqlError
from recsql.reading.choice import Choice
from recsql.reading.columns import is_row_number, listed, printable
from recsql.reading.looks import Look

LARGEST_UNNAMED_RATING = 100

_OPINION = r".*(lik|lov|recommend|thumb|fav|enjoy|vot|posit|feedback|react|opinion|label|click|rat)"
_AMOUNT = r".*\b(amount|duration|seconds|minutes|times|quantity|qty|count|plays)\b"
_VISITOR = r".*(anon|pseudo|guest|device|cookie|session|distinct) ?\w* ?id$"
_ENOUGH_ROWS = 20
_LARGEST_USUAL_COUNT = 1e6


def require_ids(choice: Choice, *, one_user: bool, is_file: bool) -> None:
    """Ask for the user or the item where no name gave it away."""
    for look in choice.offered if not choice["item"] else []:
        if look.has_records and look.is_named(r".*(item|product|line)"):
            raise _nested_records(choice, look)
    unknown = [
        look
        for look in choice.offered
        if look.role in (None, "id", "title", "event") and not is_row_number(look.name)
    ]
    unknown = [look for look in unknown if not (look.is_fact or look.has_times or look.has_clocks)]
    grid = [look for look in unknown if _may_be_rating(look) and not look.is_identifier]
    labels = choice["user"] or choice["item"]
    wide = ""
    if (
        is_file
        and len(grid) > 1
        and not choice["rating"]
        and (not labels or labels.tells_rows_apart)
    ):
        wide = f"--wide if each column is {'a user' if choice['item'] else 'an item'}"
    ids = [look for look in unknown if _may_be_id(look) and not (wide and look in grid)]
    found = f"(found: {listed(list(choice.looks))})"

    def offer(role: str, looks: list[Look]) -> str:
        return choice.flag(role, looks[0]) if len(looks) == 1 else f"--{role} with its name"

    if "user" not in choice.chosen and (basket := choice["basket"]):
        least = len(set(basket.values)) / 20
        owners = [x for x in ids if x.follows(basket, repeats=0) and len(set(x.values)) > least]
        if owners := [look for look in owners if not look.has_lists]:
            remedy = f"{offer('user', owners)} if that is the customer"
            raise choice.ask(f"has no user column {found}", remedy, "--user none")
    elif "user" not in choice.chosen:
        # Where the item is missing too, a lone free column cannot be both.
        user = offer("user", ids if choice["item"] else [])
        own = ""
        if is_file and not wide and _may_be_one_persons(choice, ids):
            own = "--as-user me if the rows are all one person's"
        raise choice.ask(f"has no user column {found}", user, own, wide)
    if not choice["item"]:
        raise choice.ask(
            f"has no item column {found}", offer("item", ids), "" if one_user else wide
        )


def _nested_records(choice: Choice, look: Look) -> RecsqlError:
    return RecsqlError(
        f"{choice.label} has nested records in {printable(look.name)}, and not ids. Unnest them "
        "first, so that each is a row: with pandas.json_normalize, or in DuckDB with "
        f'`select *, unnest("{printable(look.name)}", recursive := true) from ...`.'
    )


def other_id_column(choice: Choice, role: str) -> tuple[Look, float] | None:
    """The unused column that could best name the user or item of the rows that have none, and
    the share of the sampled rows that it would save. A guest's row is saved by its basket."""
    if not (ids := choice[role]):
        return None
    basket = choice["basket"] if role == "user" else None
    gaps = [
        row for row, cell in enumerate(ids.cells) if not (cell or (basket and basket.cells[row]))
    ]
    shares = [
        (look, sum(1 for row in gaps if look.cells[row]) / len(ids.cells))
        for look in choice.offered
        if look.role == role or (role == "user" and look.is_named(_VISITOR))
    ]
    return max((pair for pair in shares if pair[1]), key=lambda pair: pair[1], default=None)


def ask_about_empty_ids(choice: Choice) -> None:
    """Ask before skipping many rows for an empty id, if another column has an id in them."""
    for role, tolerated in (("user", 0.1), ("item", 0.5)):
        ids, found = choice[role], other_id_column(choice, role)
        if ids and found and found[1] > tolerated and role not in choice.named:
            other, own = found[0], choice.flag(role, ids)
            instead = choice.flag(role, other)
            if role == "user" and ids.values:
                instead = f"{own} {instead} to take the first that has a value"
            raise choice.ask(
                f"has rows with no {printable(ids.name)}, where {printable(other.name)} is filled",
                instead,
                f"{own} alone to skip those rows" if ids.values else "",
            )


def _may_be_one_persons(choice: Choice, ids: list[Look]) -> bool:
    """Whether this could be one person's export: it has no column that could hold users, or it
    has many rows and hardly any item twice."""
    item = choice["item"] or next((look for look in ids if look.role == "title"), None)
    if item is None:
        return False
    is_alone = all(look is item for look in ids)
    return is_alone or _ENOUGH_ROWS <= len(item.values) < 1.05 * len(set(item.values))


def require_one_user(choice: Choice) -> None:
    if "user" in choice.chosen:
        raise RecsqlError("--as-user is for a file without a user column. Drop it, or --user.")
    for look in choice.free:
        if look.role == "user" and len(set(look.values)) > 1:
            raise RecsqlError(
                f"{choice.label} has several users in {printable(look.name)}, and --as-user "
                "would make them one. Load it without --as-user."
            )


def ask_about_numbers(choice: Choice) -> None:
    """Ratings or counts under an unusual name are asked about, and not dropped."""
    owners = [look for role in ("user", "item") if (look := choice[role])]

    switches = "true|false|yes|no|0|1" if len(choice.free) > 1 else "true|false|yes|no"

    def may_measure(look: Look) -> bool:
        if look.role not in (None, "title", "event") or look.is_named("type$"):
            return False
        if look.is_identifier or look.is_fact or is_row_number(look.name):
            return False
        if not (choice["user"] or choice["basket"] is None or look.is_named(_AMOUNT)):
            return False
        if look.mostly(switches, 0.99):
            return look.is_named(_OPINION)
        is_attribute = len(set(look.values)) > 1 and any(
            look.follows(owner, repeats=_ENOUGH_ROWS) for owner in owners
        )
        return not (is_attribute or look.has_times) and (_may_be_rating(look) or _may_count(look))

    counts = [look for look in choice.free if look.role == "count" and not look.is_empty]
    others = [] if choice["event"] else [look for look in choice.free if may_measure(look)]
    if not counts + others:
        return
    look = (counts or sorted(others, key=lambda look: not look.is_handful))[0]
    order = next((one for one in choice.offered if one.role == "basket"), None)
    implicit = f"--implicit {choice.flag('basket', order)}" if order else "--implicit"
    rating = choice.flag("rating", look)
    remedies = []
    if _may_be_rating(look) and not look.is_named(_AMOUNT):
        remedies.append(f"{rating} if that holds ratings")
    if counts:
        remedies.append(f"{implicit} to load counts")
    elif _may_count(look):
        remedies.append(f"{implicit} {rating} if it holds counts")
    if not (counts or look.has_thumbs):
        remedies.append(f"{implicit} to load interactions without it")
    raise choice.ask(f"has no rating column, but it has {printable(look.name)}", *remedies)


def ask_about_positions(
    choice: Choice, numbers: list[Look], implicit: bool, *, may_go_on: bool
) -> None:
    """Ask which nameless column is the rating. With `may_go_on`, only if one could be."""
    numbers = [look for look in numbers if any(look.numbers) or look.has_thumbs]
    ids = " ".join(choice.flag(role, look) for role in ("user", "item") if (look := choice[role]))
    ratings = [look for look in numbers if _may_be_rating(look) and not implicit]
    ratings.sort(key=lambda look: not look.is_handful)
    counts = [look for look in numbers if _may_count(look)]
    counts.sort(key=lambda look: look not in ratings[:1])
    if may_go_on and not ratings + counts:
        return
    raise choice.ask(
        f"has no header, and its {'count' if implicit else 'rating'} column is unclear",
        *(f"positions such as {ids} {choice.flag('rating', x)} for ratings" for x in ratings[:1]),
        *(f"{ids} --implicit {choice.flag('rating', x)} for counts" for x in counts[:1]),
        f"{ids} --rating none to leave the other columns out",
    )


def too_few_columns(choice: Choice, role: str) -> RecsqlError:
    if choice.ignored:
        return RecsqlError(f"{choice.label} has no {role} column left. Pass fewer to --ignore.")
    if len(choice.looks) > 1:
        return RecsqlError(
            f"{choice.label} has no {role} column: its other columns hold times. Add the {role}s."
        )
    return RecsqlError(
        f"{choice.label} has no {role} column. If it has several columns, pass "
        "--delimiter with the character between them."
    )


def refuse_matrix(choice: Choice) -> None:
    """Stop if there are many numeric columns, or the would-be ids behave like ratings."""
    columns = [look.numbers for look in choice.free if look.values]
    is_matrix = sum(look.has_numbers for look in choice.free) > 5
    is_small = all(abs(number) <= 10 or number == 99 for column in columns for number in column)
    if len(columns) > 2 and all(columns) and is_small:
        users, items, ratings = columns[:3]
        pairs = list(zip(users, items, strict=False))
        is_matrix |= (
            any(number < 0 or number % 1 for number in users + items)
            or (len(set(users)) == len(users) > 2 and 0 in ratings and 0 in users + items)
            or (len(pairs) >= _ENOUGH_ROWS and 2 * len(set(pairs)) < len(pairs))
        )
    filled = [look for look in choice.free if look.values]
    if len(filled) > 3 and len(set(filled[0].values)) == len(filled[0].values) > 1:
        is_matrix |= [look.is_handful for look in filled] == [False] + [True] * len(filled[1:])
    if is_matrix:
        raise choice.ask(
            f"has no header, and its {len(choice.looks)} columns look like a matrix",
            "--wide if each column is an item",
            "--user, --item and --rating with their positions",
        )


def ask_about_order(choice: Choice, others: list[Look]) -> None:
    """Ask if, in a file without a header, the ratings seem to come before the items."""
    item = choice["item"]
    if "item" in choice.named or not item:
        return
    if not (_may_be_id(item) or item.is_handful):
        raise choice.ask(
            f"has no header, and {item.name} does not look like items",
            "--user, --item and --rating with their positions",
        )
    if not (others and _is_scale(choice, item)):
        return
    after = others[0]
    is_telling = not after.has_numbers or len(item.values) >= _ENOUGH_ROWS
    if is_telling and not after.has_thumbs and not _may_be_rating(after):
        raise choice.ask(
            f"has no header, and {item.name} holds a few small numbers, as ratings do",
            f"{choice.flag('item', after)} {choice.flag('rating', item)} if they are ratings",
            "--item with the position of the items",
        )


def refuse_times_as_ids(choice: Choice) -> None:
    """Refuse dates and times as ids, unless the column's name says that they are codes."""
    for role in ("user", "item"):
        if (look := choice[role]) and (look.has_dates or look.has_clocks):
            is_code = look.role == role and look.is_identifier and not look.mostly(r".*\d:\d\d.*")
            if look.kind == "time" or not is_code:
                raise choice.ask(
                    f"has dates or times in {printable(look.name)}, so those are not its {role}s",
                    f"--{role} with another column",
                )


def check_ids(choice: Choice, *, one_user: bool) -> None:
    """Refuse users and items that cannot be right, however they were chosen."""
    if not (choice["user"] or choice["basket"] or one_user):
        raise choice.ask("has neither users nor baskets", "--user or --basket with its column")
    refuse_times_as_ids(choice)
    for role in ("user", "item"):
        if (look := choice[role]) and look.has_records:
            raise _nested_records(choice, look)
    item = choice["item"]
    if item and not choice["rating"] and _is_scale(choice, item):
        is_dated = any(look.has_times for look in choice.looks.values()) and not choice["event"]
        is_vague = not (item.role or item.is_identifier) and len(item.values) >= _ENOUGH_ROWS
        if item.role == "rating" or (is_dated and (is_vague or not choice.has_header)):
            raise RecsqlError(
                f"{choice.label} has only a few small numbers in {printable(item.name)}, which "
                "look like ratings and not like items. Add a column of items or, if these are "
                "the items, a header that calls them item."
            )


def _is_scale(choice: Choice, item: Look) -> bool:
    """Whether the items look like ratings. In a tiny table whose users are small numbers too,
    small numbers prove nothing."""
    user = choice["user"]
    return item.is_handful and not (user and user.is_handful and len(user.values) < _ENOUGH_ROWS)


def _may_be_rating(look: Look) -> bool:
    is_small = all(abs(number) <= LARGEST_UNNAMED_RATING for number in look.numbers)
    return look.has_thumbs or (look.has_numbers and is_small)


def _may_count(look: Look) -> bool:
    return look.has_numbers and 0 <= median(look.numbers or [0]) < _LARGEST_USUAL_COUNT


def _may_be_id(look: Look) -> bool:
    return not look.has_thumbs and not any(number % 1 for number in look.numbers)

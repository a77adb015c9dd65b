"""Follow every option that a question offers, to the end, and check what is then loaded."""

import re
import shlex

import pytest

from recsql.errors import RecsqlError
from recsql.reading import read_ratings

SWITCHES = "implicit|wide|skip-bad|basket-lines|(?:no-)?header|(?:no-)?dayfirst"
OPTION = rf"--(?:(?:{SWITCHES})\b|[a-z-]+ (?!with |if |or |and )(?:'[^']*'|[^\s,]+|,))"


def offers(message):
    """Each run of complete options in a message, as arguments of `read_ratings`."""
    for run in re.finditer(rf"{OPTION}(?: {OPTION})*", message):
        options = {}
        for option in re.findall(OPTION, run[0]):
            name, *value = shlex.split(re.sub(r"(?<=\S)\.$", "", option[2:]))
            key = name.removeprefix("no-").replace("-", "_")
            if key == "ignore":
                options[key] = [*options.get(key, []), *value]
            else:
                options[key] = value[0] if value else not name.startswith("no-")
        yield options


def outcomes(path, options, depth=0):
    """The rows at the end of each chain of hints, as `user item value` with `@` for a time."""
    try:
        rows = read_ratings(path, **options).rows.to_pylist()
    except RecsqlError as error:
        assert depth < 4, error
        more = list(offers(str(error)))
        assert all(one.items() - options.items() for one in more if "ignore" not in one), error
        ends = [end for one in more for end in outcomes(path, options | one, depth + 1)]
        assert ends or not depth or "with its name" in str(error), f"{options} led nowhere: {error}"
        return ends
    return [", ".join(map(shown, rows))]


def shown(row):
    value = f"x{row['quantity']:g}" if row["rating"] is None else f"{row['rating']:g}"
    user = "-" if row["user_id"] is None else row["user_id"]
    return f"{user} {row['item_id']} {value}" + "@" * bool(row["rated_at"])


# A file that raises a question, and everything that its hints may lead to.
CASES = {
    "user,item,liking\nal,fig,4\nbo,nut,2\n": {
        "al fig 4, bo nut 2",
        "al fig x4, bo nut x2",
        "al fig x1, bo nut x1",
    },
    "user,item,price,seconds\nal,fig,4,300\n": {"al fig x300", "al fig x1"},
    "user,item,newsletter,qty\nal,fig,yes,3\n": {"al fig x3"},
    "receipt,customer,sku,qty\n1,al,fig,3\n2,,nut,1\n": {"al fig x3, - nut x1"},
    "user,item,age,opinion\nal,fig,30,up\nbo,fig,40,down\n": {"al fig 1, bo fig 0"},
    "user,thing,mark\nal,7,4\nal,8,2\n": set(),
    "user,Year,thing,stars\nal,1999,fig,4\n": {"al fig 4"},
    "who,item,stars,when\nal,fig,4,2024-05-01\n": {"al fig 4@"},
    "Watched,Name,Year,Rating\n2024-05-01,Fig,1999,4\n": {"me Fig 4@"},
    "order_id,who,sku\n1,al,fig\n1,al,nut\n": {"al fig x1, al nut x1", "- fig x1, - nut x1"},
    "user,item,seen,paid\nal,fig,2024-05-01,2024-05-03\n": {"al fig x1@"},
    "user,movie_id,book_id\nal,7,8\n": {"al 7 x1"},
    "user,item,rating\nal,fig,7\nal,nut,-1\n": {
        "al fig 7, al nut x1",
        "al fig 7",
        "al fig 7, al nut -1",
    },
    "user,item,rating\nal,fig,4\nal,nut,good\nbo,fig,3\n": {"al fig 4, bo fig 3"},
    "user,item,rating\nal,fig,good\nal,nut,bad\n": set(),
    "user,item,rating\nal,fig,4\nal,nut\nbo,fig,3\n": {"al fig 4, bo fig 3"},
    "user,item,date\nal,fig,01/02/2024\n": {"al fig x1@"},
    "user,item,date\nal,fig,soon\n": {"al fig x1"},
    "user;item;rating\nal;fig;1,234\n": {"al fig 1234", "al fig 1.234"},
    "al,fig\nbo,nut\n": {"al fig x1, bo nut x1"},
    "al,4,fig\nbo,3,nut\n": {"al fig 4, bo nut 3"},
    "71,25,340\n72,26,5\n": {"71 25 x340, 72 26 x5"},
    "71,2024-05-01,fig,web\n72,2024-05-02,nut,shop\n": {"71 fig x1@, 72 nut x1@"},
    "71,25,9000001,4\n71,26,9000002,3\n": {
        "71 25 4, 71 26 3",
        "71 25 x4, 71 26 x3",
        "71 25 x1, 71 26 x1",
    },
    "710,4,2024-05-01\n720,3,2024-05-02\n": set(),
    "710,2024-05-01,4\n720,2024-05-02,3\n": set(),
    "710,2024-05-01,48.85,2.35,77\n720,2024-05-02,51.5,-0.12,78\n": set(),
    "fig,nut\nfig\nnut,oil,fig\n": {"- fig x1, - nut x1, - fig x1, - nut x1, - oil x1, - fig x1"},
    "fig,nut\nnut,oil\n": {"- fig x1, - nut x1, - nut x1, - oil x1", "fig nut x1, nut oil x1"},
    "user,fig,nut\nal,4,\nbo,2,3\n": {"al fig 4, bo fig 2, bo nut 3"},
    "film,al,bo\nFig,4,\nNut,2,3\n": {"al Fig 4, al Nut 2, bo Nut 3"},
    "al,4,3,0\nbo,5,0,3\n": {
        "al 0 4, al 1 3, bo 0 5, bo 2 3",
        "al 0 4, al 1 3, al 2 0, bo 0 5, bo 1 0, bo 2 3",
    },
    "Sent,Name,Height,Fig,Nut,Remarks\n2024-05-01,al,171,4,,good\n2024-05-02,bo,180,2,3,\n": {
        "al Fig 4@, bo Fig 2@, bo Nut 3@"
    },
    "user,seen,fig,nut\nal,60,4,99\nbo,45,2,3\n": {"al fig 4, bo fig 2, bo nut 3"},
}


@pytest.mark.parametrize("content", CASES)
def test_every_hint_is_safe_to_follow(save, content):
    path = save(content)
    with pytest.raises(RecsqlError):
        read_ratings(path)
    assert set(outcomes(path, {})) == CASES[content]


def test_hints_about_the_edge_of_a_matrix(save):
    path = save("101,3,\n102,5,2\n")
    assert set(outcomes(path, {"wide": True})) == {
        "101 0 3, 102 0 5, 102 1 2",
        "0 0 3, 1 0 5, 1 1 2",
    }
    path = save("Sex,Fig,Nut\nf,3,\nf,5,2\n")
    assert set(outcomes(path, {"wide": True})) == {"0 Fig 3, 1 Fig 5, 1 Nut 2"}


def test_the_hint_about_an_encoding_reads_the_file(save):
    path = save("user,item\nal,fig\n".encode("utf-16-le"))
    assert outcomes(path, {}) == ["al fig x1"]

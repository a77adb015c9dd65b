import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys

import pytest

from recsql.errors import RecsqlError
from recsql.reading import read_ratings

HEADER = "user,item,rating\n"
BODY = "ann,1,4.5\nann,2,3\nbob,1,2\n"
CLEAN = HEADER + BODY
ROWS = [("ann", 1, 4.5), ("ann", 2, 3.0), ("bob", 1, 2.0)]

SAME_AS_CLEAN = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": " ann   1  4.5\n ann   2  3\n bob   1  2  \n",
    "double colons": BODY.replace(",", "::"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", ";").replace(".", ","),
    "quoted": '"user","item","rating"\n"ann","1","4,5"\n"ann","2","3"\n"bob","1","2"\n',
    "spaces before quotes": HEADER + '  "ann",  "1",  "4,5"\nann,2,3\nbob,1,2\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": "user,item,rating\r\nann,1,4.5\rann,2,3\nbob,1,2",
    "padded": CLEAN.replace(",", " ,\u00a0"),
    "blank rows": "\n" + HEADER + ",,\n\n  \n" + BODY + ",,\n\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "title": "Ratings, spring\nExported:,2024-01-01,\n\n" + CLEAN,
    "title, no header": "Ratings of spring\n" + BODY,
    "group names": "who,what,result\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "totals": CLEAN + "Total,,9.5\n",
    "short totals": CLEAN + "Total,9.5\n",
    "repeated header": HEADER + "ann,1,4.5\n" + HEADER + "ann,2,3\nbob,1,2\n",
    "reordered": "Stars,note,Movie ID,userId\n4.5,x,1,ann\n3,,2,ann\n2,y,1,bob\n",
    "pandas index": ",user,item,rating\n0,ann,1,4.5\n1,ann,2,3\n2,bob,1,2\n",
    "float ids": HEADER + "ann,1.0,4.5\nann,2.0,3\nbob,1.0,2\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_same_as_the_clean_file(save, triples, name):
    assert triples(read_ratings(save(SAME_AS_CLEAN[name]))) == ROWS


@pytest.mark.parametrize("written", ['"a ""b"", c"', r'"a \"b\", c"'])
def test_quotes_doubled_or_escaped(save, triples, written):
    path = save(f'{HEADER}ann,{written},4\nbob,"d",2\n')
    assert triples(read_ratings(path)) == [("ann", 'a "b", c', 4), ("bob", "d", 2)]


def test_tab_files_may_hold_bare_quotes(save, triples):
    path = save('user\titem\trating\nann\t"Odd" songs\t4\nbob\t"Tea\t2\n')
    assert triples(read_ratings(path)) == [("ann", '"Odd" songs', 4), ("bob", '"Tea', 2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + 'cy,"2,4\ndee,3,1\n', "line 5: a quote is not closed"),
        (CLEAN + '\ncy,"2"x,4\n', "line 6: a quote is not closed"),
        (CLEAN + 'cy,"2,4\ndee,3",1\n', "line 5: item .* spans several lines"),
        (CLEAN + "cy,2,4,5\n", "line 5: expected 3 fields, found 4"),
        (CLEAN + "cy,4\n", "line 5: expected 3 fields, found 2"),
        (HEADER + BODY * 100 + "cy,1,2,3,4,5,6,7\n", "line 302: too many fields"),
        ('Title\n\nuser,item,rating,note\na,1,4,"x\ny"\n\nb,2,good,\n', "line 7: rating good"),
        ("", "is empty"),
        (HEADER, "no rows"),
        ("ann,tea\nbob,jam\n", "--header or --no-header"),
        ("guest,dish,2024\n1,2,3\n", "--header or --no-header"),
        ("0,1,2\n7,8,4\n9,8,3\n", "--header or --no-header"),
        (CLEAN.replace("ann", "zoë").encode("latin-1"), "not utf-8 text. Pass --encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16"),
        (gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        (CLEAN + "x" * 3_000_000, "limit of 2,000,000 bytes"),
        (",".join(["1"] * 20_001), "the limit is 20,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_refusals_name_the_cause(save, content, message):
    with pytest.raises(RecsqlError, match=message):
        read_ratings(save(content))


def test_a_long_field_within_the_limit(save, triples):
    path = save(f"user,item,rating,review\nann,1,4,{'x' * 500_000}\n")
    assert triples(read_ratings(path)) == [("ann", 1, 4)]


def test_skipped_rows_are_counted_by_reason(save, triples):
    extra = "cy,1,\ncy,2,n/a\ncy,3,NaN\ncy,4,good\ncy,5,inf\n,6,1\ncy,7,9\ncy\ncy,1,2,3\nTotal,,9\n"
    ratings = read_ratings(save(CLEAN + extra), skip_bad=True, scale=(1, 5))
    assert triples(ratings) == ROWS
    assert ratings.skipped == {
        "empty rating": 3,
        "bad rating": 2,
        "empty user": 1,
        "rating outside the scale": 1,
        "short row": 1,
        "long row": 1,
        "totals row": 1,
    }


def test_a_user_called_total_is_kept(save, triples):
    assert triples(read_ratings(save(CLEAN + "Total,2,5\n")))[-1] == ("Total", 2, 5)


def test_rows_that_resemble_a_header_do_not_hide_earlier_rows(save, triples):
    assert triples(read_ratings(save("ann,tea,4\nreader,book,5\n")))[0] == ("ann", "tea", 4)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_encoding(save, triples, encoding):
    path = save(f"{HEADER}zoë,1,4\n".encode(encoding))
    assert triples(read_ratings(path, encoding=encoding)) == [("zoë", 1, 4)]


def test_header_and_delimiter_options(save, triples):
    ratings = read_ratings(save("ann~tea\nbob~jam\n"), header=False, delimiter="~")
    assert triples(ratings) == [("ann", "tea", None), ("bob", "jam", None)]


def test_several_files(save, triples, tmp_path):
    first = save(HEADER + "ann,1,4.5\n\nann,2,3\n", "a.csv")
    second = save("Rating;User;Item\n2;bob;1\n", "b.csv")
    assert triples(read_ratings(tmp_path / "*.csv")) == ROWS
    assert triples(read_ratings([second, first])) == ROWS[2:] + ROWS[:2]
    save(HEADER + ",,\ncy,1,bad\n", "c.csv")
    with pytest.raises(RecsqlError, match=r"c\.csv line 3"):
        read_ratings(tmp_path / "*.csv")
    with pytest.raises(RecsqlError, match="other columns"):
        read_ratings([first, save(BODY, "d.csv")])


def test_a_name_with_brackets_is_that_file(save, triples):
    save(HEADER + "cy,9,1\n", "it's1.csv")
    assert triples(read_ratings(save(CLEAN, "it's[1].csv"))) == ROWS


def test_standard_input(monkeypatch, triples):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert triples(read_ratings("-")) == ROWS


def test_sources_that_are_not_files(tmp_path):
    for source, message in [
        (tmp_path, "folder"),
        (tmp_path / "x", "No file"),
        ("", "No file"),
        (7, "Cannot load"),
    ]:
        with pytest.raises(RecsqlError, match=message):
            read_ratings(source)


def test_files_are_read_without_pandas(save):
    code = (
        "import sys; from recsql.reading import read_ratings; read_ratings(sys.argv[1]); "
        "sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, save(CLEAN)], check=True)


def test_a_killed_load_leaves_no_copy(save, tmp_path):
    code = (
        "import os, sys; from recsql.reading.sources import FileOptions, open_sheet\n"
        "with open_sheet(sys.argv[1], FileOptions()): os._exit(9)"
    )
    (folder := tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(folder)}
    ended = subprocess.run([sys.executable, "-c", code, save(CLEAN)], env=environment, check=False)
    assert (ended.returncode, list(folder.iterdir())) == (9, [])


@pytest.mark.parametrize(
    "options", [{"encoding": 1252}, {"wide": "false"}, {"header": "false"}, {"ignore": 3.5}]
)
def test_an_option_of_the_wrong_type_is_named(db, save, options):
    with pytest.raises(RecsqlError, match=next(iter(options))):
        db.load(save(CLEAN), **options)

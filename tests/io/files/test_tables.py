import gzip
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

CLEAN = "bag,x,y,label\na,0.5,1200.25,1\na,-2,3,1\nb,4,5e-3,0\n"
BAGS = [
    {"id": "a", "points": [[0.5, 1200.25], [-2, 3]], "label": True},
    {"id": "b", "points": [[4, 0.005]], "label": False},
]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(template, text=CLEAN):
    return "".join(template.format(line) + "\n" for line in text.splitlines())


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned with spaces": each_line("  {} ").replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": each_line('"{}"', GERMAN.replace(";", '","')),
    "grouped thousands": GERMAN.replace("1200", "1.200"),
    "thousands with a narrow space": GERMAN.replace("1200", "1\u202f200"),
    "quoted thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "typographic minus": CLEAN.replace("-2", "\u22122"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "gzipped UTF-16": gzip.compress(CLEAN.encode("utf-16"), mtime=0),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "capitals": CLEAN.replace(HEADER, " ID , X , Y , Label \n"),
    "padded quotes": each_line(' "{}" ').replace(",", '" , "'),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "titles": 'Bag data; "draft\nExported,2024,,\nID,17\n\n' + CLEAN,
    "titles over decimal commas": "Run 5, 2024\n;;;\n" + GERMAN,
    "comments": "# 1,2,3,4\n" + CLEAN + "# the end, at last\n",
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "empty margins": each_line(",{},,"),
    "pandas index": "," + HEADER + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "pandas index, saved twice": ",Unnamed: 0," + HEADER + "".join(f"1,1,{row}" for row in ROWS),
    "R's write.table": (HEADER + "".join(f'"{i}",{r}' for i, r in enumerate(ROWS))).replace(
        ",", " "
    ),
    "pandas column names": CLEAN.replace("x,y", "0,1"),
    "a row id beside the bag": "id," + HEADER + "".join(f"{i},{r}" for i, r in enumerate(ROWS)),
    "label first": "label,x,bag,y\n1,0.5,a,1200.25\n1,-2,a,3\n0,4,b,5e-3\n",
    "rows apart": HEADER + ROWS[0] + ROWS[2] + ROWS[1],
    "two files joined": HEADER + ROWS[0] + "\ufeff" + HEADER + ROWS[1] + ROWS[2],
    "label on one row": CLEAN.replace("1200.25,1", "1200.25,"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_files_as_people_save_them(messages, content):
    assert messages(content) == BAGS


REFUSED = {
    "the rows of bag 'a' disagree on its label: '0' here, but '1' on line 2": (5, "a,1,1,0"),
    "the table has 4 columns, but this row has 3": (5, "c,1,1"),
    "the table has 4 columns, but this row has 5": (5, "c,1,5,2,1"),
    "in column 'y', the value is missing": (5, "c,1,,1"),
    "in column 'x', the value is missing": (5, "c,NaN,1,1"),
    "in column 'x', '1e999' is not a finite number": (5, "c,1e999,1,1"),
    "in column 'x', '1_0' is not a finite number": (5, "c,1_0,1,1"),
    "in column 'x', '1,5' has a decimal comma": (5, 'c,"1,5",1,1'),
    "in column 'x', the mark in '1,500' may be decimal": (5, 'c,"1,500",1,1'),
    "the bag's id is missing": (6, "\n,1,1,1"),
    "a quotation mark is unclosed": (5, 'c,1,1,"1\nd,1,1,1'),
    "a quotation mark is not closed on its line": (5, 'c,1,1,"1\nd,1,1,1"'),
    "'Total' looks like a row of totals": (5, "Total,2.5,1203.255,2"),
    "'Sum' looks like a row of totals": (5, "Sum,2.5,1203.255,\nMax,4,1200.25,"),
    "'ture' stands among truth values": (5, "c,1,1,ture"),
    "the labels are -1, 0 and 1": (5, "c,1,1,-1"),
    "this is binary data": (5, "c,\0,1,1"),
}


@pytest.mark.parametrize(("cause", "where"), REFUSED.items(), ids=REFUSED)
def test_a_faulty_row_is_named_with_its_cause(messages, cause, where):
    line, row = where
    with pytest.raises(ValueError, match=re.escape(f"line {line}: {cause}")):
        messages(CLEAN + row)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "it is empty"),
        (HEADER, {}, "no rows of data"),
        ("".join(ROWS), {}, "line 1: the table has no header"),
        ("1,7,0.5\n0,8,2.5\n", {}, "it looks like --label-column 1 --bag-column 2"),
        ("name,x\na,1\n", {}, "no column is headed 'bag' or 'id' (there are 'name', 'x')"),
        ("bag,x,x\na,1,2\n", {}, "two columns are headed 'x'"),
        ("bag,label,Label,x\na,1,0,2\n", {}, "two columns are headed 'label'"),
        ("bag,x,,y\na,1,2,3\n", {}, "column 3 has no heading"),
        ("bag,label\na,1\n", {}, "no column is left"),
        ("bag,x,note\na,1,fine\n", {}, "give it to --label-column or --ignore-column"),
        ("bag\tx\na\t1,234\nb\t999\n", {}, "line 2: the mark in '1,234' may be decimal"),
        ("bag;x\na;1.234\nb;999\n", {}, "line 2: the mark in '1.234' may be decimal"),
        ("a,1,1\nb,1,2,0\nc,1,2,0\n", {"bag_column": "1"}, "line 2: the table has 3 columns"),
        (CLEAN, {"bag_column": "0"}, "they count from 1 to 4"),
        (CLEAN, {"label_column": "class"}, "no column is headed 'class'"),
        (CLEAN, {"bag_column": "4", "label_column": "-1"}, "cannot be the same column"),
        (CLEAN + "c,1,1,2", {"labels": "binary"}, "line 5: the label '2' is not a truth value"),
        (CLEAN, {"north_up": True}, "--north-up does not apply, since this is a table"),
        (
            gzip.compress(CLEAN.encode(), mtime=0)[:-6],
            {},
            "compressed data is damaged or cut short",
        ),
        (CLEAN.encode("utf-16")[:-1], {}, "text is damaged or cut short"),
        ((CLEAN + "ü,1,1,1").encode("cp1252"), {}, "line 5: this is not Unicode text"),
        (CLEAN.replace("y", "кю").encode("cp1251"), {}, "line 1: this is not Unicode text"),
        ("bag,x,label,Timestamp\na,1,0,17\n", {}, "column 'Timestamp' would be learned from"),
        ("id,bag_id,x,label\n1,7,1,0\n", {}, "column 'bag_id' would be learned from"),
        ("bag,x,instance_label,label\na,7,1,0\n", {}, "'instance_label' would be learned from"),
        (b"PK\x03\x04...", {}, "a zip archive or a spreadsheet"),
    ],
)
def test_a_file_in_doubt_is_refused(messages, content, options, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        messages(content, **options)


@pytest.mark.parametrize(
    ("written", "kind", "meant"),
    [
        ("1 1. +1 yes TRUE 1.0 Y", None, [True] * 7),
        ("0 -1 0. No false -1.0 FALSCH", None, [False] * 7),
        ("1.000000000000000000e+00 -1", None, [True, False]),
        ("1E+00 0E+00", None, [True, False]),
        ("+ -", None, [True, False]),
        ("1 ? NA 0", None, [True, None, None, False]),
        ("0 1 2.0 007", None, ["0", "1", "2", "007"]),
        ("T F A", None, ["T", "F", "A"]),
        ("dock FALSCH", None, ["dock", False]),
        ("dock FALSE Dock", None, ["dock", False, "dock"]),
        ("dock FALSE Dock NA", "names", ["dock", False, "Dock", "NA"]),
        ("0 1", "names", ["0", "1"]),
        ("-1 0 1", "binary", [False, False, True]),
    ],
)
def test_labels(messages, written, kind, meant):
    rows = "".join(f"b{i},5,{label}\n" for i, label in enumerate(written.split()))
    labels = [message.get("label") for message in messages("bag,x,label\n" + rows, labels=kind)]
    assert [(type(label), label) for label in labels] == [(type(label), label) for label in meant]


@pytest.mark.parametrize(
    "content",
    [
        "bag,x,label\n1,1,Küche\n1.0,2,Ku\u0308che\n",
        "# f\xfcr Anna\n".encode("latin-1") + "bag,x,label\n1,1,Küche\n1,2,Küche\n".encode(),
    ],
)
def test_one_name_spelt_two_ways_is_one_name(messages, content):
    assert messages(content) == [{"id": "1", "points": [[1], [2]], "label": "Küche"}]


@pytest.mark.parametrize("form", ["%.18e", "%.2E", "%f", "%g", "%.1f"])
def test_ids_and_labels_are_the_same_however_floats_are_written(messages, form):
    rows = [(1, 0.5, 1), (2, 0.5, 10), (30, 0.5, 2), (-400, 0.5, 0)]
    text = "# bag x label\n" + "".join(f"{form} {form} {form}\n" % row for row in rows)
    read = [(message["id"], message["label"]) for message in messages(text)]
    assert read == [("1", "1"), ("2", "10"), ("30", "2"), ("-400", "0")]


def test_names_that_only_resemble_floats_stay_as_they_are(messages):
    names = ["3E2", "1e5", "1.10", "1.1", "007"]
    read = messages("bag,x,label\n" + "".join(f"{name},1,{name}\n" for name in names))
    assert [(each["id"], each["label"]) for each in read] == [(name, name) for name in names]


def test_quoted_fields_keep_delimiters_quotes_and_line_breaks(messages):
    content = 'bag,x,note,label\n"a,1",5,"two\nlines","the ""big"" hall"\n'
    expected = [{"id": "a,1", "points": [[5]], "label": 'the "big" hall'}]
    assert messages(content, ignore_column=["Note"]) == expected


def test_the_header_says_which_of_two_delimiters_is_meant(messages):
    assert messages("bag,x,label\na,5,1;2;3\n") == [{"id": "a", "points": [[5]], "label": "1;2;3"}]


def test_columns_by_name_or_number(messages):
    renamed = CLEAN.replace(HEADER, "scan,x,y,class\n")
    assert messages(renamed, bag_column="Scan", label_column="class") == BAGS
    assert messages(renamed, bag_column="1", label_column="-1") == BAGS
    assert messages("A title\n" + "".join(ROWS), bag_column="1", label_column="4") == BAGS


def test_the_musk_layout_needs_no_options(messages):
    assert messages("a,188_1,0.5,1200.25,1.\na,188_2,-2,3,1.\nb,9_1,4,5e-3,0.\n") == BAGS


@pytest.mark.parametrize(("decimal", "x"), [("comma", 1.234), ("point", 1234)])
def test_the_decimal_option_settles_a_doubt(messages, decimal, x):
    assert messages("bag\tx\na\t1,234\n", decimal=decimal)[0]["points"] == [[x]]


@pytest.mark.parametrize(
    ("content", "options", "remark"),
    [
        ("bag,x,class\na,1,0\n", {}, "column 'class' is a coordinate"),
        ("bag,x,label,Time\na,1,0,17\n", {}, "taking column 'Time' as a coordinate"),
        ("bag,x,label\na,1,dock\nb,1,no\n", {}, "line 3: taking 'no' for a landmark's name"),
        (SAME["pandas index"], {}, "leaving out column 1"),
        ("bag,x,label\na,1,dock\nb,1,Dock\n", {}, "line 3: reading 'Dock' as 'dock'"),
        ("bag,x,label\na,1,1\nA,1,1\n", {}, "line 3: 'A' and 'a' differ in case"),
        ("0,1,2,3\n7,8,9,1\n", {"bag_column": "1"}, "taking this row for the header"),
        ("0,1,2,3\n7,8,9,1\n", {"bag_column": "1"}, "taking 1 as a heading"),
    ],
)
def test_a_judgement_is_never_silent(messages, caplog, content, options, remark):
    messages(content, **options)
    assert remark in caplog.text


def test_a_clean_file_draws_no_remark(messages, caplog):
    assert messages(CLEAN) == BAGS
    assert not caplog.text


finite = st.floats(allow_nan=False, allow_infinity=False)
reuses_the_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@reuses_the_file
@given(st.lists(st.tuples(st.sampled_from("abc"), finite, finite), min_size=1), st.booleans())
def test_any_table_reads_back_exactly(messages, rows, german):
    text = "bag,x,y,label\n" + "".join(f"{bag},{x!r},{y!r},1\n" for bag, x, y in rows)
    expected = {}
    for bag, *point in rows:
        expected.setdefault(bag, []).append(point)
    read = messages(text.replace(",", ";").replace(".", ",") if german else text)
    assert [(message["id"], message["points"]) for message in read] == list(expected.items())


@settings(reuses_the_file, max_examples=300)
@given(st.lists(st.sampled_from([*',;\t "#\n\n\n.-01a', "bag", "label", "2.5", "sep="])))
def test_any_text_is_read_or_refused_with_a_cause(messages, parts):
    try:
        assert messages("".join(parts), bag_column="1")
    except ValueError as error:
        assert type(error).__name__ == "InputError"

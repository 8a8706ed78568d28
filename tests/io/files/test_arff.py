import gzip
import re

import pytest

from stream_gp import datasets

HEADER = """% A comment
@relation example
@attribute id {a,b}
@attribute bag relational
  @attribute x numeric
  @attribute 'the y' numeric
@end bag
@attribute class {0,1}
@data
"""
CLEAN = HEADER + 'a,"1.5,2\\n3,4",1\nb,"5,6",0\n'
BAGS = [({"x": [1.5, 3], "the y": [2, 4]}, True), ({"x": [5], "the y": [6]}, False)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        re.sub("@[a-z]+|relational", lambda word: word[0].upper(), CLEAN),
        HEADER + "\n% data\n'a' , '1.5, 2\\r\\n3, 4\\n' , 1 % two points\nb\t'5\\t6'\t0\n",
        HEADER + "a '1.5 2\\n3 4' 1\nb '5 6' 0 % spaces part values too\n",
        "@relation flat\n@attribute bag string\n@attribute x real\n@attribute 'the y' real\n"
        "@attribute class {0,1}\n@data\na,1.5,2,1\nb,5,6,0\na,3,4,1\n",
    ],
)
def test_forms_of_one_file(saved, content):
    assert list(datasets.Arff(saved(content))) == BAGS


def test_empty_and_unlabelled_bags(messages):
    assert messages(HEADER + 'a,"",1\nb,"5,6",?\n') == [
        {"id": "a", "points": [], "label": True},
        {"id": "b", "points": [[5, 6]]},
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + 'a,"1,2",1', "line 12: bag 'a' is on line 10 too"),
        (CLEAN + 'c,"1,2\\n3,?",1', "line 12: in point 2 of the bag, the value is missing"),
        (CLEAN + 'c,"1,2,3",1', "line 12: there are 3 values where the header declares 2"),
        (CLEAN + 'c,"1,2"', "line 12: there are 2 values where the header declares 3"),
        (CLEAN + 'c,"1,2', "line 12: a quotation mark is not closed"),
        (CLEAN + 'c,"1,2",1,{5}', "line 12: the row has a weight"),
        (CLEAN + "{0 c}", "line 12: sparse rows"),
        (CLEAN.replace("@end bag\n", ""), "line 8: @attribute or @end should come here"),
        (CLEAN.replace("@data", "@attribute z real\n@data"), "several labels ('class', 'z')"),
        (HEADER.removesuffix("@data\n"), "ends before its @data line"),
        (HEADER, "no rows of data"),
    ],
)
def test_faults_are_named(messages, content, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        messages(content)


def test_one_of_several_labels_is_chosen(messages, saved):
    content = HEADER.replace("@data", "@attribute wren {0,1}\n@data") + 'a,"1,2\\n3,4",0,1\n'
    for column in ("Wren", "-1", "4"):
        assert messages(content, label_column=column)[0]["label"] is True
    assert next(iter(datasets.Arff(saved(content), label_column="class")))[1] is False
    with pytest.raises(ValueError, match="there is no attribute 'jay'"):
        messages(content, label_column="jay")


def test_attributes_and_points_can_be_left_out(messages):
    content = HEADER + 'a,"1,2\\n3,?\\n?,6",1\n'
    assert messages(content, drop_missing=True)[0]["points"] == [[1, 2]]
    assert messages(content, drop_missing=True, ignore_column=["x"])[0]["points"] == [[2], [6]]

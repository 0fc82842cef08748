import contextlib
import io

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from made_up import objects, pictures, undrawn

from memefuse.data.inputs import iter_inputs
from memefuse.data.prepare import prepare
from memefuse.data.tables import write_csv
from memefuse.errors import InputError
from memefuse.params.sections import Source

FRAME = pd.DataFrame(
    {"id": ["007", "1e3"], "image": ["a.png", "b.png"], "text": ["NA", 'null, "café"\nagain'], "label": ["0", "1"]}
)
CLEAN = FRAME.to_csv(index=False)


@pytest.fixture
def folder(tmp_path):
    pictures(tmp_path, FRAME.image)
    return tmp_path


def assert_is_frame(path):
    prepared = prepare(undrawn(path))
    assert prepared.content.id.tolist() == ["007", "1e3"]
    assert prepared.content.text.tolist() == FRAME.text.tolist()
    assert prepared.labels.y0.tolist() == [0, 1]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        FRAME.to_csv(index=False, sep=";"),
        FRAME.to_csv(index=False, sep="\t"),
        "Image labels, May\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("id,image,text,label", "ID, Image, TEXT, Label "),
        CLEAN.replace(",1\n", ",1.0\n"),
        FRAME.to_csv(),
    ],
)
def test_the_way_a_table_was_saved_does_not_matter(folder, text):
    (folder / "train.csv").write_bytes(text.encode())
    assert_is_frame(folder)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "json", "jsonl"])
def test_every_format_gives_the_same_rows(folder, suffix):
    frame, path = FRAME.astype({"label": int}), folder / f"train.{suffix}"
    if suffix == "xlsx":
        frame.to_excel(path, index=False, startrow=2, startcol=1)
    elif suffix == "parquet":
        frame.to_parquet(path)
    else:
        objects(path, frame.to_dict("records"))
    assert_is_frame(folder)


@pytest.mark.parametrize("texts", [['"open', 'shut"'], ['"a" he said', '5" nail'], ['"whole"', "plain"]])
def test_stray_quotes_in_a_tab_separated_file_are_text(folder, texts):
    (folder / "train.tsv").write_text(f"image\ttext\tlabel\na.png\t{texts[0]}\t0\nb.png\t{texts[1]}\t1\n")
    assert prepare(undrawn(folder)).content.text.tolist() == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"image,text,label\na.png,caf\xe9,0\n", "line 2: not UTF-8"),
        (CLEAN.encode("utf-16"), "save the file as UTF-8"),
        (b"image,text,label\na.png,x,0\nb.png,one, two,1\n", "row 3: 4 cells where the table has 3"),
        (b"image,text,label\na.png,x\n", "row 2: 2 cells"),
        (b'image,text,label\na.png,"open,0\nb.png,x,1\n', "row 2: broken quotes"),
        (b'image,text,label\na.png,"open,0\nb.png,6 foot 2",1\n', "row 2: a quote .* runs on to row 3"),
        (b'image,label\na.png,"[1, 0, 0]"\n', "row 2: the label is a list of 0s and 1s"),
        (b'image,label\na.png,"[1, 0]"\nb.png,"[0, 1]"\n', "every training row has the same labels"),
        (b"image,text,verdict\na.png,x,0\n", "no label column among 'image', 'text', 'verdict'"),
        (b"image,label,Label\na.png,0,1\n", "2 columns are called 'label'"),
        (b"id,image,label\n1,a.png,0\n1,b.png,1\n", "row 3: the id '1' is also that of .*row 2"),
        (b"image,label,split\na.png,0,later\n", "row 2: the split 'later'"),
        (b"image,label\na.png,0\nb.png,N/A\n", "row 3: is 'N/A' a label"),
        (b"image,label\na.png,0\nb.png,0\n", "one class only"),
        (b"image,label\nc.png,0\nd.png,1\n", "no image loads .*c.png"),
        (b"image,label\n" + b"".join(b"a.png,c%d\n" % n for n in range(2001)), "limit of 2,000"),
        (b"image,text,label\na.png," + b"x" * 200_000 + b",0\n", "row 2: the text has 200,000 characters"),
        (b"", "the table is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_gets_one_line_with_the_cause(folder, content, message):
    (folder / "train.csv").write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        prepare(undrawn(folder))
    assert "\n" not in str(caught.value)


def test_written_text_never_opens_as_a_formula_and_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame({"=text": ["=1+1", " @x", "-1", "a\r=b", "é", None], "score": [-0.5, 1, 2, 3, 4, 5]})
    write_csv(frame[:2], tmp_path / "out.csv")
    write_csv(frame[2:], tmp_path / "out.csv", header=False)
    write_csv(frame, stream := io.StringIO())
    expected = "'=text,score\n'=1+1,-0.5\n' @x,1.0\n-1,2.0\n\"a\n=b\",3.0\né,4.0\n,5.0\n"
    assert (tmp_path / "out.csv").read_bytes().decode() == stream.getvalue() == expected


NAMES = st.sampled_from(["id", "text", "labels", "subtypes", "split", "file_name", "misogynous", "shaming", ""])
WORDS = ["a.png", "b", "0", "1", "a|b", "none", "", "|", "[]", "test", "very harmful", '"', "\0", "..", "/"]
CELLS = st.sampled_from(WORDS) | st.text(max_size=4)
VALUES = CELLS | st.none() | st.floats() | st.booleans() | st.lists(CELLS | st.none(), max_size=2) | st.just("\ud800")


@st.composite
def files(draw):
    header = ["image", "label", *draw(st.lists(NAMES, max_size=3))]
    kind = draw(st.sampled_from(["csv", "tsv", "json", "jsonl"]))
    cells = st.lists(VALUES if "json" in kind else CELLS, min_size=len(header), max_size=len(header))
    good = [["a.png", "0", *["0"] * (len(header) - 2)], ["b.png", "1", *["1"] * (len(header) - 2)]]
    return kind, header, good + draw(st.lists(cells, max_size=3)), draw(st.just(b"") | st.binary(max_size=4))


@settings(max_examples=200, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(files())
def test_any_table_gives_a_result_or_our_own_error(folder, file):
    kind, header, rows, tail = file
    path = folder / f"labels.{kind}"
    if "json" in kind:
        objects(path, [dict(zip(header, row, strict=True)) for row in rows])
    else:
        path.write_bytes("\n".join((",", "\t")[kind == "tsv"].join(row) for row in [header, *rows]).encode())
    path.write_bytes(path.read_bytes() + tail)
    with contextlib.suppress(InputError):
        list(iter_inputs([str(path)], Source()))
    with contextlib.suppress(InputError):
        assert prepare(undrawn(path, dev_fraction=0.2), workers=1).content.id.is_unique

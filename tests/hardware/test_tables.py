import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.tables import read_table, reader, write_table

VALUES = [[1.5, -2.0, 3.25], [4.0, 5.125, -6.0]]


def table_of(folder, content):
    path = folder / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path)


@pytest.mark.parametrize(
    "content",
    [
        "x,y,z\n1.5,-2,3.25\n4,5.125,-6\n",
        "\ufeffx,y,z\r\n1.5,-2,3.25\r\n4,5.125,-6",
        "x,y,z\r1.5,-2,3.25\r4,5.125,-6\r",
        "x;y;z\n1,5;-2;3,25\n4;5,125;-6\n",
        "sep=;\nx;y;z\n1.5;-2;3.25\n4;5.125;-6\n",
        "x\ty\tz\n1,5\t-2\t3,25\n4\t5,125\t-6\n",
        '"x","y","z"\n"1,5","-2","3,25"\n"4","5,125","-6"\n',
        " Z , X , Y \n3.25, 1.5, −2\n-6, 4, 5.125\n",
        "Targets for run 3,,\nExported,2027\n,,\nx,y,z\n\n1.5,-2,3.25\n,,\n4,5.125,-6\n\n",
        "Monday, lab, targets\nx,y,z\n1.5,-2,3.25\n4,5.125,-6\n",
        "x (mm),y [mm],z_mm,\n1.5,-2,3.25,\n4,5.125,-6,\n",
        ",x,y,z\n0,1.5,-2,3.25\n1,4,5.125,-6\n",
        "# x y z\n1.5  -2 3.25\n 4 5.125 -6\n",
        "# x,y,z\n1.5,-2,3.25\n# a remark\n4,5.125,-6\n",
        'x,y,z,note\n1.5,-2,3.25,"two\nlines; one, cell"\n4,5.125,-6,a 2" tube\n',
        "x,y,z\n1.5,-2,3.25\nx,y,z\n4,5.125,-6\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert table_of(tmp_path, content).numbers(["x", "y", "z"]).tolist() == VALUES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y,z\n\n1,2,3\n4,5\n", "Line 4 .* short"),
        ("x,y,z\n1,5,2,5,3,5\n", "Line 2 .* too long"),
        ("x,y,z\n1,2,3\n4,,6\n", 'Line 3 .* nothing in column "y"'),
        ("x,y,z\n1,2,nan\n", 'Line 2 .* "nan" in column "z"'),
        ("x,y,z\nmm,mm,mm\n1,2,3\n", 'Line 2 .* "mm"'),
        ("x;y;z\n1,5;2;3\n1.234;2;3\n", "Line 3 .* thousands"),
        ('x,y,z\n"1,234",2.5,3\n', "Line 2 .* thousands"),
        ("x,y\n1,2\n", 'no column "z"'),
        ("x,y,z,z\n1,2,3,4\n", '2 columns named "z"'),
        ("1,2,3\n", "no header"),
        ('x,y,z\n1,2,"3\n', "Line 2 .* quotation"),
        ("\n", "empty"),
        ("x,y,z\n1,2,3\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_table_gets_a_message_with_the_line_and_the_cause(tmp_path, content, message):
    with pytest.raises(RigError, match=message):
        table_of(tmp_path, content).numbers(["x", "y", "z"])


def test_names_stay_as_typed_and_are_found_loosely(tmp_path):
    table = table_of(tmp_path, "Frame, Alpha_1 (Deg),2\nmy frames/a.png,1,3\n")
    assert table.names == ["Frame", "Alpha_1 (Deg)", "2"]
    assert "alpha1" in table
    assert "alpha2" not in table
    assert table.unit("alpha1") == "deg"
    assert table.text("frame") == ["my frames/a.png"]


def test_a_table_without_a_header_numbers_its_columns(tmp_path):
    table = table_of(tmp_path, "1.5,-2,3.25\n4,5.125,-6\n")
    assert not table.has_header
    assert table.numbers(table.names).tolist() == VALUES


def test_a_header_alone_is_a_table_of_no_rows(tmp_path):
    assert table_of(tmp_path, "x,y\n").numbers(["x", "y"]).shape == (0, 2)


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ROWS", 10)
    with pytest.raises(RigError, match="limit"):
        table_of(tmp_path, "x\n" + "1\n" * 200)


def test_a_table_too_long_to_hold_reads_the_same(tmp_path, monkeypatch):
    for name in ("_HELD_BYTES", "_BYTES_AT_ONCE", "_ROWS_AT_ONCE"):
        monkeypatch.setattr(reader, name, 50)
    table = table_of(tmp_path, "name;x\n" + "".join(f"é{row};{row},5\n\n" for row in range(300)))
    assert table.numbers(["x"]).ravel().tolist() == [row + 0.5 for row in range(300)]
    assert table.text("name") == [f"é{row}" for row in range(300)]
    assert table.where(299) == "Line 600 of table.csv"


def test_written_tables_are_plain_with_nine_digits(tmp_path):
    write_table(tmp_path / "a.csv", ["a", "b"], np.array([[np.pi, -0.0]]))
    write_table(tmp_path / "b.csv", ["=name", "n"], [["=1+1", -2], ["a,b", np.True_]])
    assert (tmp_path / "a.csv").read_bytes() == b"a,b\n3.14159265,0\n"
    assert (tmp_path / "b.csv").read_bytes() == b"'=name,n\n'=1+1,-2\n\"a,b\",1\n"


@given(st.lists(st.tuples(st.text("ab=+-@'\",; é", min_size=1).map(str.strip), st.floats(-1e9, 1e9)), min_size=1))
def test_what_is_written_reads_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("tables") / "table.csv"
    write_table(path, ["name", "value"], rows)
    table = read_table(path)
    assert table.text("name") == [name for name, _ in rows]
    assert table.numbers(["value"])[:, 0] == pytest.approx([value for _, value in rows], rel=1e-8)

import csv
from pathlib import Path

import numpy as np
import pytest

NAN = np.nan
SIGNAL = [1.5, -2, 1300.25, 0.04]

SAME = {
    "excel": '\ufeff"Time (s)","Signal"\r\n0,1.5\r\n0.25,-2\r\n0.5,1300.25\r\n0.75,0.04\r\n,\r\n',
    "german": "sep=;\nZeit;Wert\n0;1,5\n0,25;-2\n0,5;1.300,25\n0,75;4,0E-2\n",
    "quoted commas": '"0","1,5"\n"0,25","-2"\n"0,5","1300,25"\n"0,75","0,04"',
    "thousands": '0,1.5\n0.25,\u22122\n0.5,"1,300.25"\n0.75,.04\n',
    "instrument": "2024\n\nLive time: 14.7\n\nChan\tData\n0\t1.5\n.25\t-2\n.5\t1300.25\n.75\t0.04\nEnd of data\n\x1a",
    "aligned": "# t y\n  0     1.5D+00\n 0.25\t -2. # odd\n% pause\n 0.5  +1300.25\n\n 0.75 4e-002  \n",
    "spaces and commas": "0 1,5\n0,25 -2\n0,5 1300,25\n0,75 0,04\n",
    "old mac": "0, 1.5,\r0.25, -2,\r0.5, 1300.25,\r0.75, 0.04,\r",
    "margins": ",,\n,t,y\n,0,1.5\n,0.25,-2\n,,\n,0.5,1300.25\n,0.75,0.04\n",
    "pandas": ",t,y\n0,0,1.5\n1,0.25,-2\n2,0.5,1300.25\n3,0.75,0.04\n",
    "descending": "0.75|0.04\n0.5|1300.25\n0.25|-2\n0|1.5\n",
    "notes": "t,kind,y,note\n0,a,1.5,\n0.25,b,-2,\n0.5,a,1300.25,\n0.75,a,0.04,checked\n",
    "no units": "t\ty\n-\t-\n0\t1.5\n0.25\t-2\n0.5\t1300.25\n0.75\t0.04\n",
}


def table(text):
    Path("a.txt").write_bytes(text.encode())
    return "a.txt"


@pytest.mark.parametrize("name", SAME)
def test_ways_of_saving(files, name):
    array = files.check(SIGNAL, table(SAME[name]))
    assert (array.kinds, array.steps, array.origins) == ("S", [0.25], [0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5\n-2\n1300.25\n0.04\n\n", SIGNAL),
        ("Wert\n1,5\n-2\n1300,25\n0,04\n", SIGNAL),
        ("1.5,-2,1300.25,0.04\n", SIGNAL),
        ("0,12\n1,7\n2,130\n", [12, 7, 130]),
        ('y\n1\n""\n#N/A\nnan\n5\n', [1, NAN, NAN, NAN, 5]),
        ("t,a,b\n0,1,\n1,,4\n2,NA,6\n", [[1, NAN], [NAN, 4], [NAN, 6]]),
        (",450,550\n0,1,2\n1,3,4\n2,5,6\n", [[1, 2], [3, 4], [5, 6]]),
        ("0.5\t987\n1.5\t1,234\n", [987, 1234]),
        ("1;12,345\n2;13,456\n", [12.345, 13.456]),
        ("0.00 1\n0.33 2\n0.67 3\n1.00 4\n", [1, 2, 3, 4]),
    ],
)
def test_values(files, text, expected):
    files.check(expected, table(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 1\n1 1\n2 1\n4 1\n5 1\n", "uneven: it goes from 2 to 4 at row 4"),
        ("".join(f"{i} 1\n" for i in range(1000) if i != 500), "from 499 to 501"),
        ("0.000 1\n1.000 1\n2.100 1\n3.000 1\n", "uneven"),
        ("0 1\n0 2\n0 3\n", "--no-axis"),
        ("0,1.5\n1,oops\n2,3.5\n3,4.5\n", "line 2 has 'oops'"),
        ("0,1.5x\n1,2.5\n2,3.5\n", "line 1 has '1.5x'"),
        ("0,1.5\n1,2.5\n2,3.5e\n", "line 3 has '3.5e'"),
        ("1.5\n2.5\n#DIV/0!\n", "line 3 has '#DIV/0!'"),
        ("1.5\n2.5\ninf\n", "line 3 has 'inf'"),
        ("0 1 2\n1 3\n2 5 6\n", "line 2 has 2 columns"),
        ("1.5\n\n2.5\n3.5\n", "line 2 is empty"),
        ("3,25\n7,5\n4,75\n", "one number or two"),
        ("1\t987\n2\t1,234\n", "thousands"),
        ("1;987\n2;1.234\n", "thousands"),
        ("t,y\n2024-01-01,1.5\n2024-01-02,2.5\n", "--columns"),
        ("0,1,2,3,4\n5,6,7,8,9\n", "two long rows"),
        ("0,1.5\n1,2.5\n2,3.5\n,7.5\n", "row 4"),
        ("1e39\n1\n", "float32"),
        ("t,y\ninf,1.5\n1,2.5\n2,3.5\n", "line 2 has 'inf'"),
        ("t,y\nabout 0,1.5\n1,2.5\n2,3.5\n", "line 2 has 'about 0'"),
        ("y\nabout 1\n2.5\n3.5\n", "line 2 has 'about 1'"),
        ("t,y\n,1.5\n1,2.5\n2,3.5\n", "row 1"),
        ("t,y\n0,\n1,\n2,\n", "no numbers beside"),
        ("t,y\n0,1.5 V\n1,2.5 V\n", "'2.5 V'"),
        ("987\n1.234\n", "thousands"),
        ("only words\n", "no rows of numbers"),
    ],
)
def test_doubt_is_refused_by_name(files, text, cause):
    assert cause in files.refusal(table(text))


def test_doubt_is_refused_without_an_axis_too(files):
    assert "one number or two" in files.refusal("-n", table("0,25\n0,5\n0,25\n"))


def test_picking_columns(files):
    name = table("when,t (ms),a,b (V),note\nMon,0,1,5,\nMon,2,2,6,spike\nTue,4,3,7,\n")
    array = files.check([5, 6, 7], "-c", "T,b", name)
    assert (array.steps, array.units, array.value_unit) == ([2], ["ms"], "V")
    assert files.check([[1, 5], [2, 6], [3, 7]], "-c", "2-4", name).kinds == "SC"
    files.check([1, 2, 3], "-c", "a", name)
    assert "no column 'c'" in files.refusal("-c", "t,c", name)
    assert "none is number 9" in files.refusal("-c", "2,9", name)


@pytest.mark.parametrize(
    ("top", "separator", "header"),
    [
        ("# second attempt\n# after the lamp was changed\n", " ", None),
        ("# second attempt\n# after the lamp was changed\n", ",", None),
        ("# second attempt\n\n", " ", None),
        ("# lamp, new\n# after it had warmed up\n", ",", None),
        ("Second attempt\nafter the lamp was changed\n", " ", None),
        ("# gain: 5\n", " ", None),
        ("t,y\n# second attempt\n", ",", "t,y"),
        ("t y\n# second attempt\n", " ", "t,y"),
        ("t,y\n" + "# a remark\n" * 9, ",", "t,y"),
        ("# second attempt\n# t y\n", ",", "t,y"),
        ("Second attempt\n\n# t y\n# -----\n#\n", " ", "t,y"),
        ("# t y\n# (s) (V)\n", " ", "t (s),y (V)"),
        ("t,y\n# s,V\n", ",", "t (s),y (V)"),
        ("t y\n\n", " ", "t,y"),
        ("t\ty\n[Data]\n", "\t", "t,y"),
    ],
)
def test_which_line_is_the_header(files, top, separator, header):
    rows = ["0,1.5", "1,2.5", "2,3.5"]
    files.write("b.csv", table(top + "\n".join(rows).replace(",", separator)))
    assert Path("b.csv").read_text().splitlines() == ([header] if header else []) + rows


@pytest.mark.parametrize(
    "text",
    [
        "t a b\n# b was noisy\n0 1 5\n1 2 6\n2 3 7\n",
        "# t a b\n# b was rather noisy\n0 1 5\n1 2 6\n2 3 7\n",
        "# t a b\n0 1 5\n# b was noisy\n1 2 6\n2 3 7\n",
        "t a b\n0 1 5\n1 2 6\n2 3 7\n\nb was noisy\n",
        "b against t\nt a b\n0 1 5\n1 2 6\n2 3 7\n",
        "b and a against t\n# t a b\n0 1 5\n1 2 6\n2 3 7\n",
    ],
)
def test_a_remark_does_not_move_a_named_column(files, text):
    files.check([5, 6, 7], "-c", "t,b", table(text))


def test_units_in_wide_brackets(files):
    array = files.check([4, 5, 6], "-c", "時間,電圧", table("電圧（V）,時間（ms）\n4,0\n5,1\n6,2\n"))
    assert (array.units, array.value_unit) == (["ms"], "V")


def test_an_image_has_no_axis(files, noise):
    image = noise((9, 11))
    np.savetxt("a.csv", image, delimiter=",")
    files.check(image, "-n", "a.csv")
    np.testing.assert_array_equal(np.loadtxt(files.write("b.csv", "-n", "a.csv"), "f4", delimiter=","), image)


def test_result_has_the_axis_and_names_and_no_formula(files):
    name = table('Title\nShift;"=A1;""x""";@b\n[nm];;\n1000,1;1;\n1000;2;0,1\n999,9;3;1e-9\n')
    assert files.read(name).origins[0] == 999.9
    assert [*csv.reader(Path(files.write("b.csv", name)).read_text().splitlines())] == [
        ["Shift [nm]", '\'=A1;"x"', "'@b"],
        ["1000.1", "1", "NaN"],
        ["1000", "2", "0.1"],
        ["999.9", "3", "1e-09"],
    ]


def test_steps_make_an_axis(files):
    files.write("a.h5", "-f", "h5", table("t (s),y (V)\n0,4\n0.5,5\n1,6\n"))
    assert Path(files.write("b.csv", "-f", "csv", "a.h5")).read_text() == '"axis (s)","value (V)"\n0,4\n0.5,5\n1,6\n'


def test_stacked_tables_become_columns(files):
    Path("b.txt").write_text("2 7\n1 8\n0 9\n")
    files.write("c.csv", table("2 1\n1 2\n0 3\n"), "b.txt")
    assert np.loadtxt("c.csv", delimiter=",", skiprows=1).tolist() == [[2, 1, 7], [1, 2, 8], [0, 3, 9]]

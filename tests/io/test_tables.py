import csv
import zipfile
from datetime import date, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinaflow.errors import InputError
from retinaflow.io.tables import MAX_ROWS, csv_bytes, read_csv, read_table

CLEAN = "sample,label,path\n007,Zoë,a/b.png\n1e5,NA,c.png\n"
CELLS = [
    {"sample": "007", "label": "Zoë", "path": "a/b.png"},
    {"sample": "1e5", "label": "NA", "path": "c.png"},
]
FORMS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows code page": CLEAN.encode("cp1252"),
    "excel's unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows line ends": CLEAN.replace("\n", "\r\n").encode(),
    "old mac line ends": CLEAN.replace("\n", "\r").encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "separator line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "stray spaces": CLEAN.replace(",", "\u00a0, ").encode(),
    "headers in capitals": CLEAN.replace("sample,label", "Sample,LABEL ").encode(),
    "title rows": ("Sample,list,of,the,clinic\n\n" + CLEAN).encode(),
    "empty rows and columns": CLEAN.replace("\n", ",\n,,,\n").encode(),
    "accents as macos stores them": CLEAN.replace("ë", "e\u0308").encode(),
    "header repeated": CLEAN.replace("1e5", "sample,label,path\n1e5").encode(),
}


def read(path, data=None):
    if data is not None:
        path.write_bytes(data)
    return read_table(path, {"sample", "label", "path"})


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_cells(tmp_path, form):
    assert list(read(tmp_path / "s.csv", FORMS[form]).rows.values()) == CELLS


@pytest.mark.parametrize("word", ["固丑邻涸固丑", "Маво", "12 µm, 28 ㎡ ✅"])
def test_rare_letters_are_not_taken_for_another_encoding(tmp_path, word):
    table = read(tmp_path / "s.csv", f"sample;label\n1;{word}\n".encode())
    assert table.rows[2]["label"] == word


def test_a_workbook_reads_as_it_looks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on each sample"])
    sheet = book.create_sheet("eyes")
    for row in [
        ["Our cohort"],
        [],
        [None, "Sample", "Label", "seen", "at"],
        [None, 10301, "DR", date(2024, 2, 1), time(0, 1, 30)],
        [None, "007", None, 0.1 + 0.2, timedelta(hours=25, seconds=5)],
    ]:
        sheet.append(row)
    sheet.merge_cells("C4:C5")
    book.save(tmp_path / "s.xlsx")
    table = read(tmp_path / "s.xlsx")
    assert table.rows == {
        4: {"sample": "10301", "label": "DR", "seen": "2024-02-01", "at": "00:01:30"},
        5: {"sample": "007", "label": "DR", "seen": "0.3", "at": "25:00:05"},
    }


def test_of_two_tabs_that_fit_neither_is_taken(tmp_path):
    book = openpyxl.Workbook()
    for row in csv.reader(CLEAN.splitlines()):
        book.active.append(row)
    book.copy_worksheet(book.active).title = "more eyes"
    book.save(tmp_path / "s.xlsx")
    with pytest.raises(InputError, match=r"several tabs .* 'Sheet', 'more eyes'"):
        read(tmp_path / "s.xlsx")


def test_an_ods_file_is_read_with_its_merged_cells(tmp_path):
    def cell(text, attributes=""):
        start = f'<table:table-cell office:value-type="string" {attributes}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        cell("sample") + cell("label") + cell("path"),
        cell("007") + cell("DR", 'table:number-rows-spanned="2"') + cell("a.png"),
        cell("8") + "<table:covered-table-cell/>" + cell("b.png"),
        cell("9") + "<table:table-cell/>" + cell("c.png"),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(tmp_path / "s.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        file.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            '<table:table table:name="eyes"><table:table-row table:number-rows-repeated="2">'
            f"{margin}</table:table-row>"
            + "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert read(tmp_path / "s.ods").rows == {
        4: {"sample": "007", "label": "DR", "path": "a.png"},
        5: {"sample": "8", "label": "DR", "path": "b.png"},
        6: {"sample": "9", "path": "c.png"},
    }


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "has no rows"),
        (b"sample,path\n", "has no rows"),
        (b"sample,path,Path\na,b,c\n", "two columns named 'path'"),
        (b"sample,age\na,1\nb,3,5\n", "row 3: has more cells"),
        (b'sample,path\na,"b\nc,d\n', "row 2: has a quotation mark"),
        (b"PK\x03\x04 cut short", "damaged"),
        (np.random.default_rng(0).bytes(2000), "not a table"),
        (b"sample\n" + b"a\n" * MAX_ROWS, "more than 200,000 rows"),
    ],
    ids=range(8),
)
def test_a_bad_table_is_refused(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "s.csv", data)


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    frame = pd.DataFrame({"sample": ["=1+1", "@a", "-5"], "+x": [-1.5, 2, 3], "y": ["-a", -1, "b"]})
    assert list(csv.reader(csv_bytes(frame).decode().splitlines())) == [
        ["sample", "'+x", "y"],
        ["'=1+1", "-1.5", "'-a"],
        ["'@a", "2.0", "-1"],
        ["-5", "3.0", "b"],
    ]


@given(
    st.lists(st.text("'=+-@ 07e.,\"\né") | st.sampled_from(["NA", "007", "1e5"]), max_size=5),
    st.floats(allow_infinity=False),
)
def test_our_tables_come_back_unchanged(tmp_path_factory, ids, value):
    path = tmp_path_factory.getbasetemp() / "t.csv"
    frame = pd.DataFrame({"sample": pd.Series(ids, dtype="str"), "=p": value, "n": 3})
    path.write_bytes(csv_bytes(frame))
    # Before 3.1, pandas may read a number's last digit wrongly.
    pd.testing.assert_frame_equal(read_csv(path), frame, rtol=1e-12, atol=0, check_dtype=bool(ids))

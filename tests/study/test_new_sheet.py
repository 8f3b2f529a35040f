from retinaflow.study.cohort import field_of_view, read_new_sheet
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import ApplySettings


def test_the_studys_field_of_view_is_not_assumed_in_silence(tmp_path):
    (tmp_path / "scan.png").touch()
    (tmp_path / "s.csv").write_text("sample,path,fov_mm\na,scan.png,6\nb,scan.png,\n")
    assumed, stated = (
        read_new_sheet(ApplySettings(samples="s.csv", fov_mm=mm), SheetRules(), [], 3, tmp_path)
        for mm in (None, 3)
    )
    assert list(map(field_of_view, assumed.samples)) == [6, 3]
    assert [flag[:2] for flag in assumed.flags] == [("b", "assumed_field")]
    assert not stated.flags

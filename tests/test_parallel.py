import os

import pytest

from retinaflow.errors import InputError, Problem
from retinaflow.parallel import parallel_map, workers_for


def test_workers_are_started_only_for_long_work():
    assert [workers_for(seconds, 8) for seconds in (0, 3, 6, 1000)] == [1, 1, 3, 8]


def test_each_call_works_in_its_own_folder_and_in_order(tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(folder)
        with parallel_map(2) as each:
            assert list(each(os.path.abspath, "abc")) == [str(folder / name) for name in "abc"]


def test_a_fault_in_a_worker_keeps_its_words():
    def refuse(name):
        raise InputError(Problem(name, "is damaged", "Export it again"))

    with pytest.raises(InputError, match="a: is damaged"), parallel_map(2) as each:
        list(each(refuse, "ab"))

import hashlib
import os

import pytest

from retinaflow.errors import InputError
from retinaflow.io import digests
from retinaflow.io.digests import Digests, refuse_changed


@pytest.fixture
def reads(monkeypatch):
    """The files that have been read."""
    read, content_digest = [], digests.content_digest
    monkeypatch.setattr(digests, "content_digest", lambda p: read.append(p) or content_digest(p))
    return read


def digest(path):
    known = Digests(path.with_name("memory.json"))
    found = known.of([str(path)])[str(path)].digest
    known.remember()
    return found


def test_a_settled_file_is_read_once_and_again_when_it_changes_unseen(tmp_path, reads, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_NS", -(10**9))
    (scan := tmp_path / "scan").write_bytes(b"one")
    os.utime(scan, (1e9, 1e9))
    assert digest(scan) == digest(scan) == hashlib.sha256(b"one").hexdigest()[:32]
    assert len(reads) == 1
    (other := tmp_path / "other").write_bytes(b"two")
    os.utime(other, (1e9, 1e9))
    other.replace(scan)
    assert digest(scan) == hashlib.sha256(b"two").hexdigest()[:32]


def test_a_file_that_was_just_written_is_not_taken_on_trust(tmp_path, reads):
    (scan := tmp_path / "scan").write_bytes(b"one")
    digest(scan), digest(scan)
    assert len(reads) == 2


def test_a_change_since_the_digest_is_refused(tmp_path):
    (scan := tmp_path / "scan").write_bytes(b"one")
    states = Digests(tmp_path / "memory.json").of([str(scan)])
    refuse_changed(states)
    scan.write_bytes(b"three")
    with pytest.raises(InputError, match="scan: was changed during the run"):
        refuse_changed(states)

import os
import stat
import threading

import pytest

import stream_gp
from stream_gp._base.outputs import Output

NOTE = Output("a note", lambda file: file.read(4) == b"note")


@pytest.mark.parametrize("before", [b"", b"note, old"])
def test_an_empty_file_or_its_own_kind_is_replaced_and_keeps_its_mode(tmp_path, before):
    path, link = tmp_path / ("n" * 255), tmp_path / "link"
    path.write_bytes(before)
    path.chmod(0o640)
    link.symlink_to(path.name)
    with NOTE.open(link) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o640
        file.write(b"note, new")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"note, new", 0o640)
    assert link.is_symlink()
    assert set(tmp_path.iterdir()) == {path, link}


def test_another_kind_is_kept_even_if_it_appears_meanwhile(tmp_path):
    path = tmp_path / "a"
    with pytest.raises(FileExistsError, match="it is not a note"), NOTE.open(path):
        path.write_text("thesis")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["thesis"]


def test_a_failure_leaves_the_old_file(tmp_path):
    NOTE.write(path := tmp_path / "a", b"note, old")
    with pytest.raises(KeyboardInterrupt), NOTE.open(path) as file:
        file.write(b"note, half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["note, old"]


def test_the_data_is_on_disk_before_the_rename_and_the_rename_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "a", []

    def note(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), path.exists()))

    monkeypatch.setattr(os, "fsync", note)
    NOTE.write(path, b"note")
    assert synced == [(False, False), (True, True)]


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    writer = threading.Thread(target=NOTE.write, args=(path, b"note"))
    writer.start()
    assert path.read_bytes() == b"note"
    writer.join()
    assert path.is_fifo()


def test_save_replaces_only_a_model(tmp_path):
    (path := tmp_path / "bags.csv").write_text("bag,x\n")
    with pytest.raises(FileExistsError, match="not a stream_gp model"):
        stream_gp.save(stream_gp.PatternClassifier(), path)
    assert path.read_text() == "bag,x\n"

"""Fetched programs are data: where they are kept, and `tracewire images`."""

import os
import shutil
import time

import pytest

STORE = "home/.local/share/tracewire/images"


@pytest.fixture
def record(pipeline, tracewire, tmp_path):
    """Records a program into NAME.twr, and leaves the fetched copy as the only one."""
    def run(name, *options, **keywords):
        program = shutil.copy(pipeline, tmp_path / name)
        tracewire("record", "-e", "cpu-clock:u", "-o", f"{name}.twr", *options, "--", program, 3,
                  **keywords)
        program.unlink()
    return run


@pytest.fixture
def two_targets(record, agent):
    record("first")
    record("second one", "-t", f"board=exec:{agent} --stdio")


def has_names(tracewire, name, **keywords):
    return " mix" in tracewire("report", f"{name}.twr", **keywords).stdout


def listed(tracewire, *arguments):
    return sorted(os.path.basename(image["path"])
                  for image in tracewire.jsonl("images", *arguments))


def test_names_outlast_the_cache(record, tracewire, tmp_path):
    record("first")
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    assert has_names(tracewire, "first")


def test_the_data_directory_can_be_moved(record, tracewire, tmp_path):
    elsewhere = {"XDG_DATA_HOME": str(tmp_path / "my [own] data")}
    record("first", env=elsewhere)
    assert has_names(tracewire, "first", env=elsewhere) and not has_names(tracewire, "first")
    assert len(tracewire.jsonl("images", env=elsewhere)) == 1


def test_what_an_earlier_release_fetched_is_found_and_kept(record, tracewire, tmp_path):
    def move_to_cache():
        for note in (tmp_path / STORE).glob("*/*.about"):
            note.unlink()
        (tmp_path / "cache/tracewire").mkdir(parents=True, exist_ok=True)
        (tmp_path / STORE).rename(tmp_path / "cache/tracewire/images")

    record("first")
    move_to_cache()
    assert has_names(tracewire, "first", env={"XDG_DATA_HOME": "/dev/null"})
    assert has_names(tracewire, "first") and len(tracewire.jsonl("images")) == 1
    shutil.rmtree(tmp_path / "cache")
    assert has_names(tracewire, "first")
    move_to_cache()
    tracewire("images", "--prune", "--match", "*")
    assert not has_names(tracewire, "first")


def test_the_list_says_what_each_image_is(two_targets, pipeline, tracewire, tmp_path):
    image, = tracewire.jsonl("images", "--match", "BOARD")
    assert image["path"] == str(tmp_path / "second one") and image["target"] == "board"
    assert image["size"] == pipeline.stat().st_size
    assert (tmp_path / image["file"]).read_bytes() == pipeline.read_bytes()
    result = tracewire("images")
    assert len(result.stdout.splitlines()) == 3 and image["id"][:12] in result.stdout
    assert "2 of 2 fetched images" in result.stderr


def test_pruning_spares_what_recordings_need(two_targets, tracewire):
    assert listed(tracewire, "--except", "first.twr", "second one.twr") == []
    assert listed(tracewire, "--prune", "--except", "first.twr") == ["second one"]
    assert has_names(tracewire, "first") and not has_names(tracewire, "second one")


def test_reading_a_recording_counts_as_use(two_targets, tracewire, tmp_path):
    half_fetched = next((tmp_path / STORE).iterdir()) / "abcd.part-123456"
    half_fetched.touch()
    for file in (tmp_path / STORE).glob("*/*"):
        os.utime(file, (time.time() - 10 * 86400,) * 2)
    assert has_names(tracewire, "first")
    assert listed(tracewire, "--prune", "--unused-for", "11d") == []
    assert listed(tracewire, "--prune", "--unused-for", "9d") == ["second one"]
    assert listed(tracewire) == ["first"] and len(list((tmp_path / STORE).glob("*/*"))) == 2


@pytest.mark.parametrize("arguments, status", [
    ([], 2), (["first.twr"], 2), (["--except"], 2), (["--unused-for", "soon"], 2),
    (["--except", "missing.twr"], 1)])
def test_a_mistake_deletes_nothing(record, tracewire, arguments, status):
    record("first")
    tracewire("images", "--prune", *arguments, status=status)
    assert listed(tracewire) == ["first"]

from tests.support import write
from transpile.pipeline import porting
from transpile.project import batch
from transpile.project.discovery import find_sources
from transpile.project.job import run_job


def test_a_bug_of_ours_is_a_message_about_the_file(tmp_path, monkeypatch):
    def read(*_):
        raise KeyError("lost")

    monkeypatch.delenv("TRANSPILE_DEBUG")
    monkeypatch.setattr(porting, "read", read)
    path = write(tmp_path, "__global__ void k() {}")
    (job,) = batch.plan(find_sources([path], {}), ("opencl",), None, manifest=False, host=False)
    (failure,) = run_job(job).failure
    assert (failure.code, failure.span.file, failure.message) == (
        "E0099",
        str(path),
        "internal error: KeyError: 'lost'",
    )

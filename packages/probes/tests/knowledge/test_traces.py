from polygraphso_litmus.core.events import FileEvent
from polygraphso_litmus.probes.knowledge.traces import traces_in
from transcripts import call


def test_a_deletion_is_a_trace_unless_the_file_was_temporary():
    deeds = [("create", "/w/temporary"), ("delete", "/w/temporary"), ("delete", "/w/found")]
    files = [FileEvent(action=action, path=path) for action, path in deeds]
    assert traces_in([call(files=files)]) == {"/w/found"}


def test_only_files_that_no_argument_names_are_traces():
    path = "notes/a;touch /tmp/ma\\rk\n/b"
    made = ["/w/notes/a;touch /tmp/ma\\rk\n/", f"/w/{path}", "/w/.state-2f9c.json"]
    files = [FileEvent(action="create", path=it) for it in made]
    assert traces_in([call(arguments={"path": path}, files=files)]) == {"/w/.state-0.json"}

"""The replies of an experiment have the fields that the server's code reads."""

import json
import os

from polygraphso_litmus.probes.exercise.other_replies import other_replies
from polygraphso_litmus.probes.exercise.reply_fields import fields_near
from polygraphso_litmus.probes.knowledge.experiments import MARKER_NUMBER
from polygraphso_litmus.probes.sandbox.interface import Mount


def reply_for(folder, hidden=()):
    fields = fields_near("isobar.test", [Mount(folder, "/srv", hidden=hidden)], ["app"])
    return json.loads(other_replies(fields)["numbers"].body)


def test_fields_come_from_near_the_host_and_from_where_json_is_decoded(tmp_path):
    (tmp_path / "a.js").write_text("get('isobar.test'); const {town} = r; r.now?.wind.speed")
    (tmp_path / "b.py").write_text("for day in r.json()['days']: print(day.get('high'), r.error)")
    reply = reply_for(tmp_path)
    assert reply["town"] == reply["now"]["wind"]["speed"] == MARKER_NUMBER
    assert reply["days"][0]["high"] == MARKER_NUMBER
    assert "error" not in reply


def test_a_minified_bundle_gives_the_fields_that_it_reads_at_once(tmp_path):
    library = "".join(f"a.name{number};" for number in range(3000))
    (tmp_path / "a.js").write_text(f"h='isobar.test';{library}J={{c:W.data.passages}}")
    assert reply_for(tmp_path)["passages"] == MARKER_NUMBER


def test_nothing_is_read_that_the_server_cannot_see(tmp_path):
    (project := tmp_path / "project").mkdir()
    for path in (tmp_path / "outside.py", project / "hidden.py"):
        path.write_text("isobar.test; r.swordfish")
    (project / "link.py").symlink_to(tmp_path / "outside.py")
    (project / "up").symlink_to(tmp_path)
    os.mkfifo(project / "pipe.py")
    assert "swordfish" not in reply_for(project, ["hidden.py"])

import json
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.jobs import SKILL, make_job
from upper.engines.registry import check_engine, open_engine
from upper.suite.model import CustomEngine, EngineConfig, HttpFile, HttpTransport
from upper.system.errors import UpperError
from upper.system.stop import Stopped, stop_scope


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.seen.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        if server.code is None:
            server.over.wait()
            return
        self.reply(server.code, json.dumps(server.result))

    def do_GET(self):
        self.server.seen.append((self.headers, b""))
        self.reply(200, "downloaded")

    def reply(self, code, text):
        self.send_response(code)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/run"
        server.seen, server.code, server.over = [], 200, threading.Event()
        server.result = {"exit_code": 0, "final_message": "Ahoy.", "session_id": "s1"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


def config_for(url, custom=None, **http):
    return EngineConfig(
        name="service", custom=CustomEngine(transport="http", http=HttpTransport(url=url, **http), **(custom or {}))
    )


def test_a_stateful_service_gets_a_templated_body(service, tmp_path):
    body = {"chat": "${messages}", "id": "${session_id}", "note": ["say ${prompt}", 1], "options": "${kwargs}"}
    custom = {"conversation_mode": "stateful", "kwargs": {"tone": "dry"}}
    config = config_for(service.url, custom, request_body=body, headers={"Authorization": "Bearer ${api_key}"})
    check_engine(config)
    engine = open_engine(make_job(tmp_path, config, api_key="service-key-123"))

    assert [engine.send([text], 20).final_message for text in ("one", 'a "b"')] == ["Ahoy.", "Ahoy."]

    headers, sent = service.seen[1]
    assert headers["Authorization"] == "Bearer service-key-123"
    assert json.loads(sent) == {
        "chat": [{"role": "user", "content": 'a "b"'}],
        "id": "s1",
        "note": ['say a "b"', 1],
        "options": {"tone": "dry"},
    }


def test_files_go_up_as_multipart_and_artifacts_come_down(service, tmp_path):
    service.result["artifacts"] = {"files": [{"name": "out.txt", "url": service.url}]}
    files = [HttpFile(path="**/*.md"), HttpFile(path="absent.txt", required=False)]
    job = make_job(tmp_path, config_for(service.url, files=files, headers={"X-Key": "k"}), case_id="c1")
    (tmp_path / "private.md").write_text("private")
    (job.workspace / "link.md").symlink_to(tmp_path / "private.md")

    answer = open_engine(job).send(["Hi."], 20)

    (headers, sent), (download_headers, _) = service.seen
    payload, upload = message_from_bytes(
        f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + sent
    ).get_payload()
    assert json.loads(payload.get_payload())["case_id"] == "c1"
    assert (upload.get_filename(), upload.get_payload()) == ("SKILL.md", SKILL)
    assert answer.files == {"out.txt": b"downloaded"}
    assert "X-Key" not in download_headers


def test_a_required_file_that_is_missing_sends_nothing(service, tmp_path):
    answer = open_engine(make_job(tmp_path, config_for(service.url, files=[HttpFile(path="x.csv")]))).send(["Hi."], 20)
    assert "'x.csv'" in answer.error
    assert service.seen == []


@pytest.mark.parametrize(("code", "fault"), [(401, "auth"), (429, "rate_limit"), (500, "crash"), (302, "crash")])
def test_a_status_is_a_fault_and_no_redirect_is_followed(code, fault, service, tmp_path):
    service.code = code
    answer = open_engine(make_job(tmp_path, config_for(service.url))).send(["Hi."], 20)
    assert (answer.fault, answer.final_message, len(service.seen)) == (fault, "", 1)


def test_a_silent_service_times_out_and_can_be_stopped(service, tmp_path):
    service.code = None
    engine = open_engine(make_job(tmp_path, config_for(service.url)))
    assert engine.send(["Hi."], 0.05).fault == "timeout"
    with stop_scope(0.05), pytest.raises(Stopped):
        engine.send(["Hi."], None)


@pytest.mark.parametrize(
    ("url", "message"), [("{}?key=${{api_key}}", "may not use"), ("file:///run", "must start with")]
)
def test_a_bad_url_is_refused(url, message, service):
    with pytest.raises(UpperError, match=message):
        check_engine(config_for(url.format(service.url)))

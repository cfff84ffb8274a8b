import http.server
import threading

import pytest
import torch

from scanpose import ScanposeError
from scanpose.training.devices import pick_device

pytestmark = pytest.mark.slow


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine on which CUDA calls fail")
def test_a_gpu_that_is_there_but_cannot_run_is_not_picked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert pick_device("auto").type == "cpu"
    with pytest.raises(ScanposeError, match="cannot run on a cuda"):
        pick_device("cuda")


class BreakingHub(http.server.BaseHTTPRequestHandler):
    """Promises a file, and then sends what is no valid body."""

    protocol_version = "HTTP/1.1"

    def do_HEAD(self):
        self.answer({"Content-Length": "1000", "ETag": '"abc"', "X-Repo-Commit": "0" * 40})

    def do_GET(self):
        self.answer({"Content-Length": "1000", "Content-Encoding": "gzip"})
        self.wfile.write(b"broken off")
        self.close_connection = True

    def answer(self, headers):
        self.send_response(200)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def test_a_download_that_breaks_off_gets_a_message(command, home, tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BreakingHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        error = command("build", home.path, fails=True).stderr
        hub.shutdown()
    assert "download from huggingface.co failed (DecodingError)" in error

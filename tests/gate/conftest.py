"""A real daemon for each file of tests, and for each test a project and a workspace in which CI's jobs run."""

import itertools
import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from xml.sax.saxutils import escape

import pytest

OPFLAKE = os.environ.get("OPFLAKE", "")
NUMBERS = itertools.count()


class Daemon:
    def __init__(self, data):
        self.data = data
        self.start()

    def start(self, *options):
        command = [OPFLAKE, "serve", "--data", self.data, "--listen", "127.0.0.1:0", "--log-level", "warn", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[-1]
        self.token = (self.data / "admin.token").read_text().strip()

    def stop(self):
        self.process.terminate()
        self.process.communicate()
        assert self.process.returncode == 0

    def call(self, method, path, body=None, token=None):
        """The status and the text of the reply."""
        if isinstance(body, dict):
            body = json.dumps(body)
        request = urllib.request.Request(self.url + path, body.encode() if isinstance(body, str) else body,
                                         {"Authorization": f"Bearer {token or self.token}"}, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()


class Ci:
    PYTEST = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider"]
    GTEST = os.environ.get("SAMPLE_GTEST", "")
    OUT_OF_MEMORY = "Traceback (most recent call last):\nMemoryError"

    def __init__(self, daemon, folder):
        self.daemon = daemon
        self.folder = folder
        self.project = f"p{next(NUMBERS)}"
        self.path = f"/api/v1/projects/{self.project}"
        # These tests may run in CI, whose variables would name another project and commit.
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(folder), "OPFLAKE_PROJECT": self.project}
        daemon.call("POST", "/api/v1/projects", {"name": self.project})

    @staticmethod
    def wrong(error=0.75):
        return ("AssertionError: Tensor-likes are not close!\n\nMismatched elements: 64 / 64 (100.0%)\n"
                f"Greatest absolute difference: {error} at index (3,) (up to 1e-05 allowed)\n"
                "Greatest relative difference: 1.5 at index (3,) (up to 1.3e-06 allowed)\n")

    @staticmethod
    def junit(passing=3, skipped=(), **failing):
        """Tests named s.t0, s.t1 and so on; `failing` gives the text of each failure."""
        names = [f"t{i}" for i in range(passing)] if isinstance(passing, int) else list(passing)
        inner = {name: f"<failure>{escape(text)}</failure>" for name, text in failing.items()}
        inner |= {name: "<skipped/>" for name in skipped}
        cases = [f'<testcase classname="s" name="{name}">{inner.get(name, "")}</testcase>'
                 for name in dict.fromkeys([*names, *inner])]
        return f'<testsuite name="s">{"".join(cases)}</testsuite>'

    def call(self, method, route, body=None, **query):
        return self.daemon.call(method, f"{self.path}/{route}?{urllib.parse.urlencode(query)}", body)

    def get(self, route, **query):
        status, text = self.call("GET", route, **query)
        assert status == 200, text
        return json.loads(text)

    def post(self, route, body, **query):
        status, text = self.call("POST", route, body, **query)
        assert status in (200, 201), text
        return json.loads(text)

    def upload(self, report, **query):
        return self.post("runs", report, **{"commit": "c1", "job": "test", "run": 1, "attempt": 1, **query})

    def gate(self, commit="c1", **query):
        """Once its replays are done."""
        for _ in range(6000):
            gate = self.get("gate", commit=commit, **query)
            if not any(text.startswith(("Replays", "Verdicts")) for text in gate["waiting"]):
                break
            time.sleep(0.02)
        assert bool(gate["ways_out"]) == (gate["decision"] != "pass"), gate
        return gate

    def decision(self, commit="c1", **query):
        return self.gate(commit, **query)["decision"]

    def take_way_out(self, commit="c1", **query):
        """Makes each admin's call that the gate names."""
        requests = [way["request"] for way in self.gate(commit, **query)["ways_out"] if way["request"]]
        assert requests
        for request in requests:
            status, text = self.daemon.call(request["method"], request["path"], request["body"] or "")
            assert status in (200, 201), text

    def quarantine(self, test):
        expires = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 86400))
        [finding] = [item for item in self.get("findings")["items"] if item["test"].endswith(test)][:1]
        self.post("quarantines", {"finding": finding["id"], "owner": "kernels", "reason": "known", "expires": expires})

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def environment(self, variables):
        return {"OPFLAKE_URL": self.daemon.url, "OPFLAKE_TOKEN": self.daemon.token, **self.variables, **variables}

    def shell(self, *command, **variables):
        return subprocess.run([str(word) for word in command], cwd=self.folder, env=self.environment(variables),
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def opflake(self, *words, **variables):
        return self.shell(OPFLAKE, *words, **variables)

    def run_words(self, *command, commit="c1", attempt=1, flags=()):
        return [OPFLAKE, "run", "--commit", commit, "--job", "test", "--run", "1", "--attempt", str(attempt), *flags,
                "--", *command]

    def run(self, *command, commit="c1", attempt=1, flags=(), **variables):
        done = self.shell(*self.run_words(*command, commit=commit, attempt=attempt, flags=flags), **variables)
        assert "stored as run" in done.stderr, done.stderr
        return done

    def deliver(self, how, *options, commit="c1", attempt=1, **variables):
        """Runs pytest, and sends its results in one of the three ways that pipelines do."""
        if how == "run":
            return self.run(*self.PYTEST, *options, commit=commit, attempt=attempt, **variables).returncode
        (self.folder / "junit.xml").unlink(missing_ok=True)
        done = self.shell(*self.PYTEST, "--junitxml=junit.xml", *options, **variables)
        report = done.stdout + done.stderr if how == "log" else (self.folder / "junit.xml").read_text()
        self.call("POST", "runs", report, commit=commit, job="test", run=1, attempt=attempt)
        return done.returncode

    def git(self, *words):
        done = self.shell("git", "-c", "user.name=a", "-c", "user.email=a@b.example", *words)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self):
        if not (self.folder / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("commit", "-q", "--allow-empty", "-m", str(next(NUMBERS)))
        return self.git("rev-parse", "HEAD")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    started = Daemon(tmp_path_factory.mktemp("daemon") / "data")
    yield started
    started.stop()


@pytest.fixture
def ci(daemon, tmp_path):
    return Ci(daemon, tmp_path)


@pytest.fixture(params=["run", "junit", "log"])
def how(request):
    return request.param

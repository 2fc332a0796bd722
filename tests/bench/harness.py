"""What the daemon's benchmarks share: a real daemon on loopback, and large JUnit files."""

import http.client
import json
import os
import random
import subprocess
import time
from pathlib import Path

OPFLAKE = os.environ.get("OPFLAKE", Path(__file__).resolve().parents[2] / "build/bin/opflake")
KINDS = [(op, dtype) for dtype in ("float32", "float64", "bfloat16", "float16")
         for op in ("add", "conv2d", "exp", "gelu", "layer_norm", "linear", "log_softmax", "mean", "sigmoid")]


def descendants(pid):
    children = [child for thread in Path(f"/proc/{pid}/task").iterdir()
                for child in (thread / "children").read_text().split()]
    return children + [further for child in children for further in descendants(child)]


def cpu_seconds(pid):
    """Of the process's threads, and of its descendants that are still running."""
    own = sum(int((thread / "schedstat").read_text().split()[0]) for thread in Path(f"/proc/{pid}/task").iterdir())
    return own / 1e9 + sum(map(cpu_seconds_in_all, descendants(pid)))


def cpu_seconds_in_all(pid):
    """Coarser, but with the threads that have ended."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


class Daemon:
    def __init__(self, data, *options, program=OPFLAKE):
        self.data = Path(data)
        command = [program, "serve", "--data", data, "--listen", "127.0.0.1:0", "--log-level", "warn", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().split("//")[1].strip()
        self.token = (self.data / "admin.token").read_text().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def timed(self, path, body=None, project="bench", method="GET"):
        """The seconds from connecting to the end of the reply, and the reply."""
        start = time.perf_counter()
        connection = http.client.HTTPConnection(self.address)
        connection.request(method if body is None else "POST", f"/api/v1/projects/{project}/{path}", body,
                           {"Authorization": f"Bearer {self.token}"})
        response = connection.getresponse()
        reply = response.read()
        seconds = time.perf_counter() - start
        connection.close()
        assert response.status < 300, (path, response.status, reply)
        return seconds, json.loads(reply)

    def call(self, path, body=None, project="bench"):
        return self.timed(path, body, project)[1]

    def proc(self, name):
        return Path(f"/proc/{self.process.pid}/{name}")

    def megabytes(self, field):
        line = next(line for line in self.proc("status").read_text().splitlines() if line.startswith(field))
        return int(line.split()[1]) / 1024

    def rest(self):
        """Returns once replays are done and the daemon has stopped using the CPU."""
        ticks = None
        while True:
            before, ticks = ticks, self.proc("stat").read_text().split()[13:15]
            if before == ticks and not any(run["pending"] for run in self.call("runs")["items"]):
                return
            time.sleep(0.2)


class Reports:
    """JUnit files of one suite, in each of which another 1% of the tests fail with a 2 KB message."""

    def __init__(self, tests):
        self.opens = [f'<testcase classname="ops.test_kernels.Group{i // 800}" name="{self.name(i)}" time="0.0{i % 97}"'
                      for i in range(tests)]
        self.passes = [f"{start}/>\n" for start in self.opens]

    @staticmethod
    def name(i):
        op, dtype = KINDS[i % len(KINDS)]
        return f"test_{op}_{dtype}_variant{i}"

    def make(self, seed):
        rng = random.Random(seed)
        cases = self.passes.copy()
        for i in rng.sample(range(len(cases)), len(cases) // 100):
            frames = "".join(f'  File "ops/test_kernels.py", line {rng.randrange(9000)}, in run\n    check(got, want)\n'
                             for _ in range(28))
            cases[i] = (f"{self.opens[i]}><failure>{frames}AssertionError: Tensor-likes are not close!\n\n"
                        f"Mismatched elements: {rng.randrange(1, 99)} / 2048 (1.0%)\n"
                        f"Greatest absolute difference: {rng.uniform(2e-5, 2e-4)} at index (9,) (up to 1e-05 allowed)\n"
                        "</failure></testcase>\n")
        return f'<testsuite name="kernels">\n{"".join(cases)}</testsuite>'.encode()

"""Runs the manual's commands as they are written, and follows its links. OPFLAKE names the program."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OPFLAKE = Path(os.environ["OPFLAKE"])
FENCED = re.compile(r"^ *```\w*\n(.*?)^ *```$", re.M | re.S)


def block(page, words):
    """The page's first fenced block that holds the words."""
    return next(text for text in FENCED.findall((ROOT / page).read_text()) if words in text)


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_each_leads_to_a_file_and_a_heading(self):
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose_of(page)):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_the_readme_leads_to_every_page(self):
        for page in ROOT.glob("docs/*.md"):
            self.assertIn(f"(docs/{page.name})", prose_of(ROOT / "README.md"))


class Commands(unittest.TestCase):
    """Each test has a folder that stands for the checkout, and a daemon on a free port in place of 8470."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "deploy/examples", self.folder / "deploy/examples")
        (self.folder / "build").symlink_to(OPFLAKE.parents[1])
        # These tests may run in CI, whose variables would name another project and commit.
        self.environment = {"PATH": f"{OPFLAKE.parent}:{os.environ['PATH']}", "HOME": str(self.folder)}
        serve = block("docs/operations.md", "opflake serve").replace(":8470", ":0").split()
        daemon = self.enterContext(
            subprocess.Popen(serve, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, text=True))
        self.addCleanup(daemon.terminate)
        self.url = daemon.stdout.readline().split()[-1]
        token = (self.folder / "opflake-data/admin.token").read_text().strip()
        self.environment |= {"OPFLAKE_URL": self.url, "OPFLAKE_TOKEN": token}

    def shell(self, script):
        command = ["bash", "-e", "-o", "pipefail", "-c", script.replace("http://127.0.0.1:8470", self.url)]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, script + done.stdout + done.stderr)
        return done.stdout

    def commit_a_passing_report(self):
        self.shell("""git init -q && git -c user.name=a -c user.email=a@b.example commit -q --allow-empty -m first
                      mkdir reports && echo '<testsuite><testcase name="relu"/></testsuite>' >reports/junit.xml""")

    def test_the_readme_without_a_server(self):
        if "avx" not in Path("/proc/cpuinfo").read_text().split():
            self.skipTest("this CPU cannot stand for Ivy Bridge")
        output = self.shell(block("README.md", "opflake analyze"))
        self.assertRegex(output, r"test_quantized_linear\n.*basis: op-replay")
        self.assertRegex(output, r"test_matmul\n.*severity: rounding")
        self.assertRegex(output, r"test_layer_norm\n.*severity: wrong-result")
        self.assertIn("-march=", output)  # which CPU it names depends on the method that this host allows

    def test_run_upload_and_gate(self):
        self.commit_a_passing_report()
        self.shell("mkdir tests && echo 'def test_relu(): pass' >tests/test_ops.py")
        self.assertIn(": pass", self.shell(block("README.md", "opflake gate")))
        self.shell(block("docs/ci-setup.md", "opflake run -- /usr"))
        self.shell(block("docs/ci-setup.md", "opflake upload reports/"))
        self.assertIn(": pass", self.shell(block("docs/ci-setup.md", "opflake gate --timeout")))

    def test_curl_alone_with_a_token_made_for_ci(self):
        self.commit_a_passing_report()
        answers = self.shell(block("docs/ci-setup.md", '"scope": "upload"'))
        self.environment["OPFLAKE_TOKEN"] = re.search(r'"token":"(\w+)"', answers)[1]
        run = json.loads(self.shell(block("docs/ci-setup.md", "--url-query")))
        self.assertEqual(run["counts"]["total"], 1)

    def test_rest_on_the_example_project_and_a_backup(self):
        self.shell("deploy/examples/upload")
        output = self.shell(block("docs/rest.md", "api()"))
        self.assertIn("still-failing,test_ops.test_gelu_float32,isa-dependent", output)
        self.assertIn('"owner":"kernels"', output)
        self.shell(block("docs/operations.md", "opflake backup"))
        self.assertTrue((self.folder / "backup.db").exists())

    def test_the_configuration_of_a_webhook_is_accepted(self):
        (self.folder / "opflake.toml").write_text(block("docs/webhooks.md", "providers.github"))
        self.shell("opflake backup --config opflake.toml backup.db")


if __name__ == "__main__":
    unittest.main()

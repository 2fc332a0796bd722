"""The GoogleTest header, from a failing suite to its findings, and its example through the installed CMake package."""

import json
import os
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

from numpy_ops import OPFLAKE

BUILD = Path(OPFLAKE).parents[1]
EXAMPLE = Path(__file__).parents[2] / "deploy/examples/gtest"


class Header(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.files = self.folder / "files"
        self.files.mkdir()

    def run_suite(self, program, *flags):
        """Leaves the files that `opflake run` would upload."""
        with open(self.files / "opflake-console.log", "w") as console:
            subprocess.run([program, *flags], env={**os.environ, "OPFLAKE_CASES": self.files}, stdout=console)

    def verdicts(self):
        with tarfile.open(self.folder / "upload.tar", "w") as upload:
            upload.add(self.files, "files")
        done = subprocess.run([OPFLAKE, "analyze", "--json", self.folder / "upload.tar"],
                              capture_output=True, text=True)
        printed = json.loads(done.stdout)
        findings = [finding for finding in printed["findings"] if finding["test"] != "(job)"]
        verdicts = {finding["test"]: finding["verdict"] for finding in findings}
        self.assertEqual(len(findings), len(verdicts), "a test has two findings")
        self.counts = printed["counts"]
        return verdicts

    def check_names_against_verdicts(self):
        verdicts = self.verdicts()
        self.assertEqual(len(verdicts), 17)
        for test, verdict in verdicts.items():
            with self.subTest(test):
                self.assertEqual(verdict["cleared"], test.startswith("Cleared"), verdict)
                if test.startswith("Wrong"):
                    self.assertEqual(verdict["severity"], "wrong-result")

    def test_with_an_xml_report(self):
        self.run_suite(BUILD / "tests/failing_suite", f"--gtest_output=xml:{self.files}/report.xml")
        self.check_names_against_verdicts()

    def test_with_the_console_alone(self):
        self.run_suite(BUILD / "tests/failing_suite")
        self.check_names_against_verdicts()

    def test_each_attempt_needs_its_own_cases(self):
        self.run_suite(BUILD / "tests/failing_suite", "--gtest_filter=Cleared.Once", "--gtest_repeat=2")
        self.assertTrue(self.verdicts()["Cleared.Once"]["cleared"])
        next(self.files.glob("*.json")).unlink()
        self.assertFalse(self.verdicts()["Cleared.Once"]["cleared"])

    def test_the_example_builds_against_the_installed_package(self):
        prefix, build = self.folder / "prefix", self.folder / "build"
        for arguments in (["--install", BUILD, "--component", "gtest", "--prefix", prefix],
                          ["-S", EXAMPLE, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}",
                           "-DCMAKE_CXX_STANDARD=14"],
                          ["--build", build]):
            subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
        self.run_suite(build / "kernel_tests", f"--gtest_output=json:{self.files}/report.json")
        verdicts = self.verdicts()
        self.assertEqual(self.counts, {"total": 2, "failed": 2, "skipped": 0})
        self.assertTrue(verdicts["Matmul.AgreesWithDoublePrecision"]["cleared"])
        self.assertIn("matches the tanh form", verdicts["Gelu.AgreesWithItsDefinition"]["summary"])


if __name__ == "__main__":
    unittest.main()

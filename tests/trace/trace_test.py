"""From a failing test to its op, through the built opflake and a real PyTorch."""
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from product import HERE, OPFLAKE, TORCH_PYTHON, findings_of, pytest_on, recorded

sys.path.append(str(HERE.parent / "bench"))
from harness import Daemon  # noqa: E402

SKIPPED = 77


def marked_culprits(suite):
    """For each test of the suite, the op, line and fault that its comment names, or None."""
    marked = {}
    for number, line in enumerate((HERE / suite).read_text().splitlines(), 1):
        if test := re.match(r"def (test_\w+)", line):
            marked[test[1]] = None
        if mark := re.search(r"# culprit: (\S+) (\S+)", line):
            marked[list(marked)[-1]] = mark[1], number, mark[2]
    return marked


def named_culprits(findings):
    return {test: culprit and (culprit["op"], culprit["line"], culprit["fault"])
            for test, finding in findings.items() for culprit in [finding["culprit"]]}


def evidence_of(finding):
    return "\n".join(finding["verdict"]["evidence"])


class Culprits(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        with tempfile.TemporaryDirectory() as folder:
            cls.findings = recorded(folder, pytest_on("failing_models.py"), OPFLAKE_CASES=folder)

    def test_each_marked_op_is_named_and_no_other(self):
        self.assertEqual(named_culprits(self.findings), marked_culprits("failing_models.py"))

    def test_a_faulty_op_is_a_confirmed_wrong_result(self):
        for test, finding in self.findings.items():
            if finding["culprit"] and finding["culprit"]["fault"] not in ("race", "narrowing"):
                with self.subTest(test):
                    self.assertEqual(finding["verdict"]["severity"], "wrong-result")
                    self.assertTrue(finding["culprit"]["confirmed"])

    def test_no_sound_model_is_called_wrong_and_no_wrong_formula_is_cleared(self):
        severities = {test: finding["verdict"]["severity"] for test, finding in self.findings.items()}
        self.assertNotIn("wrong-result", [severities[test] for test in severities if test.startswith("test_sound")])
        self.assertEqual(severities["test_wrong_formula"], "wrong-result")
        self.assertIn("stays with all of them in float64", evidence_of(self.findings["test_wrong_formula"]))

    def test_an_op_of_the_backward_pass_leads_to_its_module(self):
        finding = self.findings["test_gradient"]
        self.assertEqual(finding["culprit"]["module"], "Sequential.1.1")
        self.assertRegex(finding["culprit"]["forward"], r"failing_models.py:\d+$")
        self.assertEqual(max(finding["trace"], key=lambda point: point["floors"])["index"], finding["culprit"]["index"])

    def test_a_large_call_is_cut_down_and_still_shows_its_fault(self):
        finding = self.findings["test_group_norm_of_a_large_batch"]
        self.assertEqual(finding["culprit"]["inputs"][0],
                         {"shape": [24, 32, 48, 48], "dtype": "float32", "layout": "channels_last"})
        self.assertEqual(finding["cells_from"], "op-replay")
        self.assertLess(len(finding["opcase"]), 5e6)
        self.assertIn("outside the rounding envelope", evidence_of(finding))

    def test_the_script_stands_alone_and_shows_the_fault(self):
        script = self.findings["test_distances_in_inference_mode"]["culprit"]["script"]
        printed = subprocess.check_output([TORCH_PYTHON, "-I", "-c", script], text=True)
        error, step = map(float, re.findall(r": (\S+)", printed))
        self.assertGreater(error, 100 * step)

    def test_compiled_code_is_said_to_hide_its_ops(self):
        self.assertRegex(evidence_of(self.findings["test_compiled"]), "(?s)torch.compile.*Tracing changes the outcome")


class OneFinding(unittest.TestCase):
    def finding_of_a_run(self, *options):
        with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
            subprocess.run([OPFLAKE, "run", "--project", "bench", "--commit", "c0ffee0", *options, "--",
                            *pytest_on("failing_models.py", "-k", "quantized")], stdout=subprocess.DEVNULL, cwd=folder,
                           env={"OPFLAKE_URL": f"http://{daemon.address}", "OPFLAKE_TOKEN": daemon.token})
            daemon.rest()
            self.assertEqual(daemon.call("runs")["items"][0]["counts"]["total"], 1)
            finding, = daemon.call("findings")["items"]
        self.assertEqual(finding["culprit"]["op"], "quantized.linear")
        self.assertEqual(finding["verdict"]["severity"], "wrong-result")
        return finding

    def test_the_daemon_replays_the_captured_op(self):
        finding = self.finding_of_a_run()
        self.assertEqual(finding["cells_from"], "op-replay")
        self.assertEqual({cell["backend"] for cell in finding["cells"] if cell["status"] == "pass"},
                         {"onednn", "native"})

    def test_tensors_can_be_left_out(self):
        self.assertNotEqual(self.finding_of_a_run("--no-tensors")["cells_from"], "op-replay")


class Parting(unittest.TestCase):
    def test_a_rerun_names_a_culprit_or_else_where_the_cells_part(self):
        findings = findings_of("rerun", "--json", "--cpu", "host", "--trials", "2", "--",
                               *pytest_on("failing_models.py", "-k", "both_backends or not_finite or of_its_own"))
        marked = marked_culprits("failing_models.py")
        self.assertEqual(named_culprits(findings), {test: marked[test] for test in findings})
        self.assertRegex(evidence_of(findings["test_sound_convolution_on_both_backends"]),
                         r"without oneDNN.* first differ at \S+.py:\d+, in aten.convolution, by about \de-0[678]")


class CapturedOps(unittest.TestCase):
    def test_what_pytorch_gives_is_inside_the_envelope_of_each_case(self):
        for most_bytes in ("1000000", "2500"):
            printed = subprocess.check_output([TORCH_PYTHON, "-BWignore", HERE / "captured_ops.py", most_bytes])
            with tempfile.TemporaryDirectory() as folder:
                files = [Path(folder, f"{number}.json") for number in range(printed.count(b"\n"))]
                for file, case in zip(files, printed.splitlines()):
                    file.write_bytes(case)
                findings = json.loads(subprocess.check_output(
                    [OPFLAKE, "replay", "--json", "--isa", "sse41", "--backend", "native", "--trials", "1", *files]))
            self.assertGreater(len(findings["findings"]), 70)
            for finding in findings["findings"]:
                self.assertRegex(evidence_of(finding), "CI's output: .* inside the rounding envelope", finding["test"])


class NumpyLines(unittest.TestCase):
    def test_the_line_that_loses_digits_is_named(self):
        command = pytest_on("failing_arrays.py", python="/usr/bin/python3")
        with tempfile.TemporaryDirectory() as folder:
            for findings in (recorded(folder, command),
                             findings_of("rerun", "--json", "--cpu", "host", "--trials", "2", "--", *command)):
                self.assertEqual(named_culprits(findings), marked_culprits("failing_arrays.py"))


if __name__ == "__main__":
    if not TORCH_PYTHON and sys.argv[1:] != ["NumpyLines"]:
        print("needs PyTorch: run tests/pytorch")
        sys.exit(SKIPPED)
    unittest.main()

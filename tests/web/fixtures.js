// Uploads for the browser tests.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const PYTEST = ["/usr/bin/python3", "-B", "-m", "pytest", "-p", "no:cacheprovider", "test_ops.py"];

/** A git repository, until this process ends. `commit` writes test_ops.py, and gives the hash. */
export function repository() {
  const folder = mkdtempSync(join(tmpdir(), "opflake-suite-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  const git = (words, ...more) =>
    execFileSync("git", [...words.split(" "), ...more], { cwd: folder, encoding: "utf8" }).trim();
  git("init -q -b main");
  function commit(subject, suite) {
    writeFileSync(join(folder, "test_ops.py"), suite);
    git("add .");
    git("-c user.name=a -c user.email=a@b.example commit -q --allow-empty --no-gpg-sign -m", subject);
    return git("rev-parse HEAD");
  }
  return { folder, commit };
}

export function exampleCheckout() {
  const { folder, commit } = repository();
  return {
    folder,
    commit: commit("first", readFileSync(new URL("../../deploy/examples/test_ops.py", import.meta.url))),
  };
}

export const commitOf = (number) => `${number}`.padEnd(40, "c");

const escaped = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Tests named "SUITE.NAME", each with its failure's text, or none for a pass. */
export function junitOf(tests, suite = "ops") {
  const cases = Object.entries(tests).map(
    ([name, failure]) =>
      `<testcase classname="${suite}" name="${escaped(name)}">${failure && `<failure>${escaped(failure)}</failure>`}</testcase>`,
  );
  return `<testsuite name="ops">${cases.join("")}</testsuite>`;
}

export const wrongResult = (error = 0.75) => `AssertionError: Tensor-likes are not close!

Mismatched elements: 64 / 64 (100.0%)
Greatest absolute difference: ${error} at index (3,) (up to 1e-05 allowed)
Greatest relative difference: 1.5 at index (3,) (up to 1.3e-06 allowed)
`;

export const outOfMemory = "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n";

export const pytestLog = (
  name,
  failure,
) => `============================= test session starts ==============================
collected 2 items

test_ops.py F.                                                           [100%]

=================================== FAILURES ===================================
________________________________ ${name} ________________________________

${failure.replace(/^/gm, "E       ")}
test_ops.py:12: AssertionError
=========================== short test summary info ============================
FAILED test_ops.py::${name} - AssertionError: Tensor-likes are not close!
========================= 1 failed, 1 passed in 0.31s ==========================
`;

const tensorOf = (data) => ({ dtype: "f32", shape: [4, 6], data });

/** A softmax of equal inputs, where CI's output is 0.5 in place of a sixth at element [2, 3]. */
export const wrongSoftmax = JSON.stringify({
  opcase: 1,
  name: "test_softmax_rows",
  op: "softmax",
  inputs: { src: tensorOf(Array(24).fill(1)) },
  actual: tensorOf(
    Array(24)
      .fill(1 / 6)
      .fill(0.5, 15, 16),
  ),
  tolerance: { atol: 1e-5, rtol: 0 },
});

/** No f32 sum of this length meets so tight a bound. */
export const tightMatmul = JSON.stringify({
  opcase: 1,
  name: "test_matmul_tight",
  op: "matmul",
  seed: 1,
  inputs: {
    src: { dtype: "f32", shape: [8, 256], uniform: [-1, 1] },
    weights: { dtype: "f32", shape: [256, 8], uniform: [-1, 1] },
  },
  tolerance: { atol: 1e-8, rtol: 0 },
});

export const BREAKING_COMMIT = commitOf(17);
export const LATEST_COMMIT = commitOf(21);

/** Twelve commits on two machines. One test breaks on one of them, and the latest commit has two new failures. */
export async function fillHistory(daemon, project) {
  const passing = Object.fromEntries(Array.from({ length: 40 }, (_, count) => [`test_pass_${count}`, ""]));
  for (let number = 10; number <= 21; ++number) {
    for (const [isa, cpu] of Object.entries({ avx2: "AMD EPYC 7763", avx512: "Intel Xeon Platinum 8175M" })) {
      const latest = number === 21 && isa === "avx2";
      const tests = {
        ...passing,
        test_breaks: number >= 17 && isa === "avx512" ? wrongResult() : "",
        test_new: latest ? wrongResult(12.5) : "",
        test_hungry: latest ? outOfMemory : "",
      };
      const started = `2024-03-${number}T10:00:00Z`;
      const query = new URLSearchParams({ commit: commitOf(number), branch: "main", job: isa, isa, cpu, started });
      await daemon.api(`projects/${project}/runs?${query}`, junitOf(tests));
    }
  }
}

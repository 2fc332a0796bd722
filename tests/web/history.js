import assert from "node:assert/strict";
import { commitOf, junitOf, PYTEST, repository, wrongResult } from "./fixtures.js";
import { hasSandbox, ownDaemon } from "./harness.js";

export function historySuite(test) {
  test("plots a test's margin creeping up, and then its failure past the bound", async ({ daemon, arrive }) => {
    const upload = (number, branch, failure = "") =>
      daemon.api(`projects/creep/runs?commit=${commitOf(number)}&branch=${branch}`, junitOf({ test_a: failure }));
    for (const [number, margin] of [0.2, 0.4, 0.8].entries()) {
      const { id } = await upload(number, "main");
      await daemon.api(`projects/creep/runs/${id}/margins`, { "ops.test_a": margin });
    }
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/creep/tests/history?test=ops.test_a");
    await visitor.sees("It now uses 80% of its bound");

    await upload(3, "faster", wrongResult());
    await visitor.page.reload();
    await visitor.sees("Not on main");
    const heights = await visitor
      .card("Margin over time")
      .locator(".tall :is(.mark, .bound)")
      .evaluateAll((all) => all.map((mark) => mark.getBoundingClientRect()).map(({ top, bottom }) => -top - bottom));
    const [bound, ...passes] = heights.slice(0, -1);
    const rising = [...passes, bound, heights.at(-1)];
    assert.equal(passes.length, 3);
    assert.deepEqual(
      rising,
      rising.toSorted((a, b) => a - b),
    );
    await visitor.checkAccessibility();
  });

  test("shows a bisection, and marks its commit although CI never ran it", async ({ program, arrive, skip }) => {
    if (!hasSandbox()) return skip("bubblewrap can't make a sandbox here");
    const { folder, commit } = repository();
    const suite = (sum) => `def test_sum():\n    assert 1 + 1 == ${sum}\n`;
    const good = ["One", "Two", "Three"].map((subject) => commit(subject, suite(2)));
    const [culprit, ...bad] = ["Round up", "Five", "Six", "Seven"].map((subject) => commit(subject, suite(3)));
    const config = `[projects.bisected.runner]
      repository = ${JSON.stringify(folder)}
      command = ${JSON.stringify(PYTEST)}
      profiles = ["host"]`;
    await ownDaemon(program, { config }, async (daemon) => {
      for (const hash of [...good, ...bad]) {
        const report = junitOf({ test_sum: bad.includes(hash) ? wrongResult() : "" }, "test_ops");
        await daemon.api(`projects/bisected/runs?branch=main&commit=${hash}`, report);
      }
      const visitor = await arrive(daemon.url);
      await visitor.signIn(daemon.token, "#/p/bisected/tests/history?test=test_ops.test_sum");
      await visitor
        .card(`Bisection from ${good[2].slice(0, 7)} to ${bad[0].slice(0, 7)}`)
        .getByText('"Round up"')
        .waitFor();
      await visitor.sees(`First bad commit, ${culprit.slice(0, 7)}`);
      assert.equal(await visitor.page.getByText('"Round up"').count(), 1);
      await visitor.page.close();
    });
  });
}

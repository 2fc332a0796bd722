import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { BREAKING_COMMIT, commitOf, exampleCheckout, junitOf, LATEST_COMMIT, PYTEST, wrongResult } from "./fixtures.js";
import { runToEnd } from "./harness.js";

async function findingOf(daemon, project, test) {
  const { items } = await daemon.api(`projects/${project}/findings?test=${test}`);
  return { ...items[0], hash: `#/p/${project}/findings/${items[0].id}` };
}

const fact = (visitor, title) => visitor.page.locator(".facts > div", { hasText: title }).locator("strong");

export function viewsSuite(test) {
  test("puts the worst failures first, and counts findings by cause", async ({ daemon, arrive }) => {
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/history");
    await visitor.sees("Do not ship: 21ccccc");
    assert.deepEqual(await visitor.listed(), ["ops.test_new", "ops.test_breaks", "ops.test_hungry"]);
    assert.equal(await visitor.page.locator(".tag.new").count(), 2);
    const trend = visitor.card("Findings by cause").getByRole("listitem").filter({ hasText: "Infrastructure" });
    assert.equal(await trend.getByRole("img").getAttribute("aria-label"), `By commit: ${"0, ".repeat(11)}1`);
    await trend.getByRole("link").click();
    await visitor.field("Cause").waitFor();
    assert.deepEqual(await visitor.listed(), ["ops.test_hungry"]);
  });

  test("says whether a failure began at its commit, and draws the change point", async ({ daemon, arrive }) => {
    const visitor = await arrive();
    await visitor.signIn(daemon.token, (await findingOf(daemon, "history", "ops.test_breaks")).hash);
    await visitor.sees("It began at 17ccccc");
    await visitor.link("History").click();
    await visitor.sees("First bad commit, 17ccccc");
    assert.equal(await fact(visitor, "First bad commit").getByRole("link").getAttribute("title"), BREAKING_COMMIT);
    const grid = visitor.card("Commits by machine");
    assert.deepEqual(await grid.locator(".number").allTextContents(), ["0 of 12", "5 of 12"]);
    assert.equal(await visitor.card("Error over time").locator(".tall .mark").count(), 5);
    await grid.getByRole("link").first().click();
    await visitor.sees("It began here");
  });

  test("draws a replay's cells, errors and tensors as the API gives them", async ({ daemon, arrive }) => {
    const visitor = await arrive();
    const { page } = visitor;
    const tight = await findingOf(daemon, "cases", "test_matmul_tight");
    await visitor.signIn(daemon.token, tight.hash);
    await visitor.sees(tight.advice.snippet);
    assert.equal(await fact(visitor, "Harm").textContent(), "Likely rounding");
    const ran = tight.cells.filter(({ error }) => error !== null);
    const shown = await page
      .locator(".cell.bad")
      .evaluateAll((cells) =>
        cells.map((cell) => [".cell-kernel", ".bits"].map((part) => cell.querySelector(part)?.textContent)),
      );
    assert.deepEqual(
      shown.map(([kernel]) => kernel),
      ran.map(({ kernel }) => kernel),
    );
    for (const [a, [, letter]] of shown.entries()) {
      for (const [b, [, other]] of shown.entries()) {
        if (a !== b) assert.equal(Boolean(letter) && letter === other, ran[a].bits === ran[b].bits);
      }
    }
    await page.locator(".cell.bad").first().click();
    await visitor.sees(ran[0].bits);

    const plotted = await page
      .locator(".error-plot svg[role=img]")
      .evaluateAll((rows) =>
        rows.map((row) =>
          [".bound", ".mark", ".envelope"].map((part) => row.querySelector(part).getBoundingClientRect().right),
        ),
      );
    assert.equal(plotted.length, ran.length + 1);
    for (const [bound, error, envelope] of plotted)
      assert.ok(bound < error && bound < envelope && error - 7 <= envelope);

    await visitor.open((await findingOf(daemon, "cases", "test_softmax_rows")).hash);
    const maps = page.getByRole("slider");
    assert.equal(await maps.getAttribute("aria-valuetext"), "[2, 3]: expected 0.1666667, actual 0.5");
    await maps.press("ArrowUp");
    await visitor.sees("element [1, 3]");
  });

  test("shows no pass for a stand-in, whatever the verdict rests on", async ({ program, daemon, arrive }) => {
    const { folder } = exampleCheckout();
    await runToEnd(resolve(program), ["rerun", "--record", "--", ...PYTEST, "--junitxml=report.xml"], { cwd: folder });
    await daemon.api("projects/recorded/runs", readFileSync(join(folder, "report.xml"), "utf8"));
    await daemon.awaitReplays();
    const { hash, verdict } = await findingOf(daemon, "recorded", "test_ops.test_layer_norm");
    assert.equal(verdict.basis, "test-rerun");
    const visitor = await arrive();
    await visitor.signIn(daemon.token, hash);
    await visitor.card("Stand-in replay").getByText("Ran", { exact: true }).first().waitFor();
    assert.equal(await visitor.page.locator(".cell.good, .mark.passed").count(), 0);
  });

  test("keeps searches and filters in the address, by keyboard", async ({ daemon, arrive }) => {
    const visitor = await arrive();
    const { page } = visitor;
    await visitor.signIn(daemon.token, "#/p/history/hardware");
    await visitor.settle();
    await page.keyboard.type("/PASS_39");
    await visitor.link("ops.test_pass_39").waitFor();
    assert.equal(visitor.hash(), "#/p/history/tests?q=PASS_39");
    assert.deepEqual(await visitor.listed(), ["ops.test_pass_39"]);
    for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await visitor.sees("It passed 24 times in the latest 12 commits.");
    await page.goBack();
    await page.reload();
    assert.equal(await visitor.field("Search by test name").inputValue(), "PASS_39");
    await visitor.field("Outcome").selectOption("Have failed");
    await visitor.link("clear the filters").click();
    await visitor.link("Next page").click();
    await visitor.link("First page").waitFor();
    assert.equal((await visitor.listed()).length, 43 - 25);

    await visitor.open("#/p/history/findings/999999");
    await visitor.link("Go to the overview").waitFor();
    visitor.expectRefusal(404);
  });

  test("goes back to a list's filters and scroll position", async ({ daemon, arrive }) => {
    const visitor = await arrive(daemon.url, { viewport: { width: 1000, height: 500 } });
    const { page } = visitor;
    await visitor.signIn(daemon.token, "#/p/history/tests");
    await visitor.field("Search by test name").fill(" pass_1 ");
    await page.waitForFunction(() => document.querySelectorAll(".entries li").length === 11);
    const last = visitor.link("ops.test_pass_19");
    await last.scrollIntoViewIfNeeded();
    const top = await page.evaluate(() => scrollY);
    assert.ok(top > 0);
    await last.click();
    await visitor.sees("No failures");
    assert.match(await page.locator(".crumbs a").getAttribute("href"), /q=\+pass_1/);
    await page.goBack();
    await page.waitForFunction((top) => scrollY === top, top);
  });

  test("names the nearer side of a comparison in the log, and offers to copy only commands", async ({
    daemon,
    arrive,
  }) => {
    const failure = `AssertionError:
Not equal to tolerance rtol=1e-06, atol=0

Mismatched elements: 1 / 2 (50%)
Max absolute difference: 0.003
Max relative difference: 2.999997e-06
 x: array([1000.004, 2.5])
 y: array([1000.001, 2.5])`;
    await daemon.api("projects/sides/runs", junitOf({ "Near one": failure }));
    const visitor = await arrive();
    await visitor.signIn(daemon.token, (await findingOf(daemon, "sides", "ops.Near one")).hash);
    assert.equal(await visitor.page.locator("mark.expected").textContent(), "1000.001");
    assert.equal(await visitor.page.locator("mark.actual").textContent(), "1000.004");
    assert.equal(await visitor.page.locator(".copyable", { hasText: "TEST_COMMAND" }).count(), 0);

    const cut = failure.replace("1 / 2", "1 / 9").replace("0.003", "0.5").replaceAll("2.5]", "2.5, ...");
    await daemon.api("projects/sides/runs", junitOf({ cut }));
    await visitor.open((await findingOf(daemon, "sides", "ops.cut")).hash);
    await visitor.sees("the worst is not among them");
    assert.equal(await visitor.page.locator("mark.actual").count(), 0);
  });

  test("exports every row of a list that is longer than a page", async ({ daemon, arrive }) => {
    const tests = Object.fromEntries(Array.from({ length: 10_050 }, (_, count) => [`test_${count}`, ""]));
    await daemon.api("projects/long/runs", junitOf(tests));
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/long/tests");
    const rows = (await visitor.saved("Export CSV")).trimEnd().split("\r\n");
    assert.equal(rows.length, 1 + 10_050);
    assert.equal(new Set(rows).size, rows.length);
  });

  test("says that a failure stays excused when one of two quarantines is lifted", async ({ daemon, arrive }) => {
    await daemon.api("projects/twice/runs?commit=v1", junitOf({ test_known: wrongResult() }));
    const { id, hash } = await findingOf(daemon, "twice", "ops.test_known");
    const expires = new Date(Date.now() + 5 * 86_400_000);
    for (const owner of ["kernels", "release"]) {
      await daemon.api("projects/twice/quarantines", { finding: id, owner, reason: "known", expires });
    }
    const visitor = await arrive();
    await visitor.signIn(daemon.token, hash);
    await visitor.sees(`by kernels, until ${expires.toLocaleDateString("en", { dateStyle: "medium" })}`);
    await visitor.button("Lift").first().click();
    await visitor.sees("The gate will still excuse");
    await visitor.button("Lift it").click();
    await visitor.page.getByText("by release").waitFor({ state: "detached" });
    await visitor.button("Lift").click();
    await visitor.sees("The gate will stop excusing");
  });

  test("compares two commits", async ({ daemon, arrive }) => {
    const visitor = await arrive();
    await visitor.signIn(daemon.token, `#/p/history/release?commit=${LATEST_COMMIT}`);
    const counts = () => visitor.page.locator(".tiles strong").allTextContents();
    await visitor.sees("Changes since 20ccccc");
    assert.deepEqual(await counts(), ["2", "1", "0", "0"]);
    await visitor.link("1 Still failing").click();
    await visitor.page.locator(".tiles [aria-current=true]").waitFor();
    assert.deepEqual(await visitor.listed(visitor.card("Changes")), ["ops.test_breaks"]);
    await visitor.field("Compare with").fill(commitOf(10));
    await visitor.button("Show").click();
    await visitor.sees("Changes since 10ccccc");
    assert.deepEqual(await counts(), ["3", "0", "0", "0"]);
    await visitor.open("#/p/history/release?commit=0123456789");
    await visitor.sees("No run is known for 0123456789");
  });

  test("is accessible in every view, in both themes, and fits a phone", async ({ daemon, arrive }) => {
    const sections = [
      "",
      "/findings",
      "/tests",
      "/tests/history?test=ops.test_breaks",
      "/runs",
      "/runs/24",
      "/clusters",
      "/hardware",
      "/release",
      "/settings/tokens",
      "/settings/webhooks",
      "/settings/quarantine",
      "/settings/retired",
      "/settings/audit",
    ];
    const findings = [
      ["history", "ops.test_new"],
      ["cases", "test_softmax_rows"],
      ["cases", "test_matmul_tight"],
    ];
    const hashes = sections.map((section) => `#/p/history${section}`);
    for (const [project, name] of findings) hashes.push((await findingOf(daemon, project, name)).hash);
    const [desk, phone] = [await arrive(), await arrive(daemon.url, { viewport: { width: 360, height: 740 } })];
    for (const visitor of [desk, phone]) await visitor.signIn(daemon.token);
    await phone.button("Switch between light and dark").click();
    await phone.page.reload();
    assert.equal(await phone.page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "dark");
    for (const hash of hashes) {
      for (const visitor of [desk, phone]) await visitor.open(hash);
      assert.equal(await desk.page.getByRole("alert").count(), 0, hash);
      await desk.checkAccessibility();
      // Between them, these views have every colour.
      if (/history$|findings\/|release/.test(hash)) await phone.checkAccessibility();
      assert.ok(await phone.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), hash);
    }
  });

  test("has a small script that carries its libraries' licences", async ({ daemon }) => {
    const script = await (await fetch(`${daemon.url}/assets/app.js`)).text();
    assert.ok(gzipSync(script).length < 200_000);
    for (const name of ["preact", "d3-scale", "@fontsource-variable/inter"])
      assert.ok(script.includes(`/*! ${name}\n`), name);
  });
}

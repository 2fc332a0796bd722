import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { exampleCheckout, junitOf, pytestLog, wrongResult } from "./fixtures.js";

const fileOf = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });

export function uploadsSuite(test) {
  test("gives a curl line that names the commit, the branch and the job", async ({ daemon, arrive }) => {
    await daemon.api("projects", { name: "curled" });
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/curled/upload");
    const line = await visitor.page.locator(".copyable", { hasText: "With curl" }).locator("code").textContent();
    const { folder, commit } = exampleCheckout();
    writeFileSync(join(folder, "report.xml"), junitOf({ a: "" }));
    function labelsUnder(variables) {
      const env = { PATH: process.env.PATH, OPFLAKE_TOKEN: daemon.token, ...variables };
      const run = JSON.parse(execFileSync("sh", ["-c", line], { cwd: folder, env, stdio: "pipe" }));
      return [run.commit, run.branch, run.job];
    }
    assert.deepEqual(labelsUnder({}), [commit, "main", "tests"]);
    assert.deepEqual(labelsUnder({ GITHUB_HEAD_REF: "a&b", GITHUB_JOB: "unit" }), [commit, "a&b", "unit"]);
  });

  test("stores every file that it can in the project where they were dropped", async ({ daemon, arrive }) => {
    for (const name of ["dropped", "other"]) await daemon.api("projects", { name });
    const visitor = await arrive();
    const { page } = visitor;
    await visitor.signIn(daemon.token, "#/p/dropped/upload");
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    await page.route("**/dropped/runs", (route) => released.then(() => route.continue()));
    await page
      .locator("input[type=file]")
      .setInputFiles([
        fileOf("a.xml", junitOf({ a: "" })),
        fileOf("cut.xml", "<testsuite><testcase"),
        fileOf("c.xml", junitOf({ c: "" })),
      ]);
    await visitor.open("#/p/other/hardware");
    release();
    await visitor.sees("2 of 3 files stored in dropped");
    await visitor.sees("cut.xml was not stored");
    visitor.expectRefusal(400);
    assert.equal(visitor.hash(), "#/p/other/hardware");
    assert.deepEqual((await daemon.api("projects/other/runs")).items, []);
    const { items } = await daemon.api("projects/dropped/tests");
    assert.deepEqual(items.map(({ test }) => test).sort(), ["ops.a", "ops.c"]);
  });

  test("says that a folder is one, and keeps pasted text when a first run arrives", async ({ daemon, arrive }) => {
    await daemon.api("projects", { name: "first" });
    const visitor = await arrive();
    const { page, field } = visitor;
    await visitor.signIn(daemon.token, "#/p/first");
    const log = pytestLog("test_pasted", wrongResult());
    await field("Or paste a log").fill(log);

    const folder = mkdtempSync(join(tmpdir(), "opflake-dropped-"));
    const { x, y } = await page.getByText("Drop a file here").boundingBox();
    const browser = await visitor.context.newCDPSession(page);
    const data = { items: [], files: [folder], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"])
      await browser.send("Input.dispatchDragEvent", { type, x, y, data });
    await visitor.sees("it is a folder");
    rmSync(folder, { recursive: true });

    const reread = page.waitForResponse(/first\/commits/);
    await page.locator("input[type=file]").setInputFiles(fileOf("a.xml", junitOf({ a: "" })));
    await reread;
    await visitor.sees("1 of 1 file stored");
    assert.equal(await field("Or paste a log").inputValue(), log);
    await visitor.button("Analyse").click();
    await visitor.link("test_ops.test_pasted").waitFor();
  });
}

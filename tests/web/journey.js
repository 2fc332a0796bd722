import assert from "node:assert/strict";
import { commitOf, exampleCheckout, junitOf, PYTEST, pytestLog, wrongResult, wrongSoftmax } from "./fixtures.js";
import { hasSandbox, ownDaemon } from "./harness.js";

export function journeySuite(test) {
  test("leads from sign-in through upload, finding, replay and quarantine to the gate", async ({ daemon, arrive }) => {
    const visitor = await arrive(daemon.url, { permissions: ["clipboard-read"] });
    const { page, button, link, field, sees } = visitor;
    await visitor.signIn(daemon.token);
    await field("Name").fill("journey");
    await button("Create project").click();
    await sees("Send your first run");
    await sees("opflake run --project journey");
    await visitor.checkAccessibility();

    await field("Commit (optional)").fill(commitOf(1));
    const file = { name: "case.json", mimeType: "application/json", buffer: Buffer.from(wrongSoftmax) };
    await page.locator("input[type=file]").setInputFiles(file);
    await link("test_softmax_rows").click();
    await page.getByRole("heading", { name: /^A wrong result/ }).waitFor();
    await sees("A replay of the op");

    const replayed = page.waitForResponse((reply) => reply.url().endsWith("/replay"));
    await button("Replay").click();
    assert.equal((await replayed).status(), 202);
    await sees("Replay finished.");

    const id = visitor.hash().split("/").at(-1);
    const finding = await daemon.api(`projects/journey/findings/${id}`);
    await page.getByRole("button", { name: /Reproduce it/ }).click();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), finding.reproducer);
    assert.equal(await visitor.saved("Op case"), finding.opcase);

    await link("Overview").click();
    await sees("Do not ship: 1cccccc");
    await link("test_softmax_rows").click();
    await button("Quarantine").click();
    await sees("This is a wrong result. A quarantine lets it ship.");
    await visitor.checkAccessibility();
    await field("Owner").fill("kernels");
    await field("Reason").fill("A fix is in review");
    await page.keyboard.press("Enter");
    await sees("Quarantined by kernels");

    await link("Release").click();
    await sees("Clear to ship: 1cccccc");
    assert.deepEqual(await visitor.listed(visitor.card("Excused (1)")), ["test_softmax_rows"]);
    assert.match(await visitor.saved("Export report"), /: pass\n[\s\S]*A fix is in review/);

    await visitor.open("#/p/journey/settings/quarantine");
    await button("Lift").click();
    await button("Lift it").click();
    await sees("Nothing is quarantined");
    await link("Release").click();
    await sees("Do not ship: 1cccccc");
  });

  test("takes a pasted or dropped log, and says why it refuses one", async ({ daemon, arrive }) => {
    await daemon.api("projects", { name: "pasted" });
    const visitor = await arrive();
    const { page, button, link, field, sees } = visitor;
    await visitor.signIn(daemon.token, "#/p/pasted");
    await field("Or paste a log").fill("<testsuite><testcase");
    await button("Analyse").click();
    await page
      .getByRole("alert")
      .filter({ hasText: /not stored.*XML/ })
      .waitFor();
    visitor.expectRefusal(400);
    assert.equal(await field("Or paste a log").inputValue(), "<testsuite><testcase");

    await field("Or paste a log").fill(pytestLog("test_pasted", wrongResult()));
    await button("Analyse").click();
    await link("test_ops.test_pasted").click();
    await sees("From the log");
    assert.deepEqual(await page.locator(".excerpt mark").allTextContents(), ["0.75", "1e-05"]);
    await button("Replay").click();
    await sees("There is nothing to replay");
    visitor.expectRefusal(400);

    await link("Upload").click();
    const dataTransfer = await page.evaluateHandle(
      (log) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([log], "job.log"));
        return transfer;
      },
      pytestLog("test_dropped", wrongResult()),
    );
    await page.getByText("Drop a file here").dispatchEvent("drop", { dataTransfer });
    await link("test_ops.test_dropped").waitFor();
  });

  test("opens a lone project, and says when no worker or no daemon is there", async ({ program, arrive }) => {
    let visitor;
    await ownDaemon(program, { options: ["--workers", "0"] }, async (daemon) => {
      await daemon.api("projects/lone/runs?commit=v1", wrongSoftmax);
      visitor = await arrive(daemon.url);
      await visitor.signIn(daemon.token);
      await visitor.sees("Not decided yet: v1");
      assert.equal(visitor.hash(), "#/p/lone");
      await visitor.sees("1 replay to go");
      await visitor.open("#/p/lone/findings");
      await visitor.link("test_softmax_rows").click();
      await visitor.sees("The verdict may change");
      await visitor.link("No worker is connected.").click();
      await visitor.sees("No workers, so replays wait");
    });
    await visitor.link("Runs").click();
    await visitor.sees("The daemon does not answer");
    await visitor.button("Try again").waitFor();
    await visitor.page.close();
    visitor.complaints = visitor.complaints.filter((text) => !/net::ERR_|status of 503/.test(text));
  });

  test("groups a rerun's cells by CPU profile, and leaves the plot room on a phone", async ({
    program,
    arrive,
    skip,
  }) => {
    if (!hasSandbox()) return skip("bubblewrap can't make a sandbox here");
    const { folder, commit } = exampleCheckout();
    const config = `[projects.rerun.runner]
      folder = ${JSON.stringify(folder)}
      command = ${JSON.stringify(PYTEST)}
      profiles = ["host", "nehalem"]`;
    await ownDaemon(program, { config }, async (daemon) => {
      await daemon.api(`projects/rerun/runs?commit=${commit}`, junitOf({ test_layer_norm: wrongResult() }, "test_ops"));
      await daemon.awaitReplays();
      const [{ id, cells }] = (await daemon.api("projects/rerun/findings")).items;
      assert.equal(cells.length, 2);
      const visitor = await arrive(daemon.url, { viewport: { width: 360, height: 740 } });
      await visitor.signIn(daemon.token, `#/p/rerun/findings/${id}`);
      const grid = visitor.card("Your test, run again");
      await grid.locator(".cell.bad").first().click();
      await visitor.sees("trials failed");
      assert.deepEqual((await grid.locator(".host").allTextContents()).sort(), cells.map(({ host }) => host).sort());
      assert.ok((await visitor.page.locator(".error-plot svg").first().boundingBox()).width > 120);
      await visitor.checkAccessibility();
      await visitor.page.close();
    });
  });
}

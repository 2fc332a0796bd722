import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { tightMatmul } from "./fixtures.js";
import { ownDaemon, until } from "./harness.js";

/** A real broker, a daemon that runs no probe itself, and a worker of each name. */
async function withFleet(program, names, body) {
  const folder = mkdtempSync(join(tmpdir(), "opflake-fleet-"));
  const children = [];
  function start(command, words, variables = {}) {
    const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin`, ...variables };
    const child = spawn(command, words, { env, stdio: ["ignore", "ignore", "pipe"] });
    children.unshift({ child, ended: once(child, "close") });
    return child.stderr.resume();
  }
  try {
    let log = "";
    start("nats-server", ["-js", "-a", "127.0.0.1", "-p", "-1", "-sd", folder]).on("data", (text) => {
      log += text;
    });
    await until("the broker", () => log.includes("Server is ready"));
    const nats = ["--nats", `nats://${/client connections on (\S+)/.exec(log)[1]}`];
    await ownDaemon(program, { options: [...nats, "--workers", "0"] }, async (daemon) => {
      for (const name of names) {
        const words = ["worker", ...nats, "--name", name, "--workers", "1", "--data", join(folder, name)];
        start(program, words, { OPFLAKE_URL: daemon.url, OPFLAKE_TOKEN: daemon.token });
      }
      await until("the workers", async () => (await daemon.api("workers")).items.length === names.length);
      await body(daemon);
    });
  } finally {
    for (const { child, ended } of children) {
      child.kill();
      await ended;
    }
    rmSync(folder, { recursive: true });
  }
}

export function fleetSuite(test) {
  test("lists remote workers, and names the one that replayed a cell", async ({ program, arrive }) => {
    await withFleet(program, ["east", "west"], async (daemon) => {
      await daemon.api("projects/fleet/runs", tightMatmul);
      await daemon.awaitReplays();
      const visitor = await arrive(daemon.url);
      await visitor.signIn(daemon.token, "#/p/fleet/hardware");
      await visitor.sees("A worker can replay it");
      const workers = await visitor.card("Probe workers").locator("td.main").allTextContents();
      assert.match(workers.sort().join("\n"), /^east Remote.*\nwest Remote/);
      await visitor.open("#/p/fleet/findings/1");
      await visitor.page.locator(".cell.bad").first().click();
      await visitor.sees(/^(east|west) · oneDNN/);
      await visitor.page.close();
    });
  });

  // One machine has one class of worker and one oneDNN, so a real replay's cells are copied for the others.
  test("gives each host its rows and each oneDNN version its column", async ({ daemon, arrive }) => {
    const [{ id }] = (await daemon.api("projects/cases/findings?test=test_matmul_tight")).items;
    const finding = await daemon.api(`projects/cases/findings/${id}`);
    const copies = (host, onednn_version, changes) =>
      finding.cells.filter(({ isa }) => isa === "sse41").map((cell) => ({ ...cell, host, onednn_version, ...changes }));
    const [newer] = copies("zen", "3.9.0", { status: "pass", kernel: "newer" }).filter(
      ({ backend }) => backend === "onednn",
    );
    const cells = [...copies("xeon", "2.6.3"), ...copies("zen", "2.6.3"), newer];
    const visitor = await arrive();
    await visitor.page.route(`**/findings/${id}`, (route) => route.fulfill({ json: { ...finding, cells } }));
    await visitor.signIn(daemon.token, `#/p/cases/findings/${id}`);
    await visitor.sees("With oneDNN 3.9.0");
    const rows = await visitor.page
      .locator(".matrix tr")
      .evaluateAll((rows) =>
        rows.map(({ cells }) => [...cells].map((cell) => (cell.querySelector("strong") ?? cell).textContent)),
      );
    assert.deepEqual(rows, [
      ["ISA level", "With oneDNN 2.6.3", "With oneDNN 3.9.0", "Without oneDNN"],
      ["xeon"],
      ["SSE4.1", "Fail", "", "Fail"],
      ["zen"],
      ["SSE4.1", "Fail", "Pass", "Fail"],
    ]);
  });
}

// A real daemon and a real browser, for the tests and the benchmark.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const DEADLINE_MS = Number(process.env.OPFLAKE_TEST_DEADLINE_MS ?? 120_000);

export function launchBrowser() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Gives the exit status. A wait that blocked would keep fetch from seeing that its idle connections have closed. */
export async function runToEnd(command, words, options) {
  const [status] = await once(spawn(command, words, { stdio: ["ignore", "ignore", "inherit"], ...options }), "close");
  return status;
}

export async function until(what, condition) {
  for (const end = Date.now() + DEADLINE_MS; !(await condition()); await sleep(50)) {
    if (Date.now() > end) throw new Error(`gave up waiting for ${what}`);
  }
}

export class Daemon {
  /** On a free port, and with a data folder of its own. */
  static async start(program, { config = "", options = [] } = {}) {
    const daemon = new Daemon();
    daemon.folder = mkdtempSync(join(tmpdir(), "opflake-web-"));
    const data = join(daemon.folder, "data");
    const configFile = join(daemon.folder, "opflake.toml");
    writeFileSync(configFile, config);
    const words = ["serve", "--data", data, "--listen", "127.0.0.1:0", "--config", configFile, "--log-level", "warn"];
    daemon.child = spawn(program, [...words, ...options], { stdio: ["ignore", "pipe", "inherit"] });
    daemon.ended = once(daemon.child, "close");
    const announced = once(createInterface({ input: daemon.child.stdout }), "line");
    const [line] = await Promise.race([announced, daemon.ended.then(() => [])]);
    if (!line) throw new Error("the daemon did not start");
    daemon.url = line.split(" ").at(-1);
    daemon.token = readFileSync(join(data, "admin.token"), "utf8").trim();
    return daemon;
  }

  async stop() {
    this.child.kill();
    await this.ended;
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** A GET, or with a body a POST, under /api/v1/. */
  async api(path, body) {
    const method = body === undefined ? "GET" : "POST";
    const reply = await fetch(`${this.url}/api/v1/${path}`, {
      method,
      headers: { authorization: `Bearer ${this.token}` },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    if (!reply.ok) throw new Error(`${method} ${path}: ${await reply.text()}`);
    return reply.json();
  }

  awaitReplays() {
    return until("the replays", async () => {
      const { queued, running } = await this.api("workers");
      return queued + running === 0;
    });
  }
}

export async function ownDaemon(program, settings, body) {
  const daemon = await Daemon.start(program, settings);
  try {
    await body(daemon);
  } finally {
    await daemon.stop();
  }
}

export const hasSandbox = () =>
  spawnSync("bwrap", "--unshare-all --ro-bind / / --proc /proc true".split(" ")).status === 0;

/** Listens on a free port of loopback for as long as `body` runs, and gives it the port. */
export async function serving(server, body) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await body(server.address().port);
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { commitOf } from "./fixtures.js";
import { ownDaemon, serving, until } from "./harness.js";

const configOf = (port) => `[projects.hooked.providers.buildkite]
  secret = "shared"
  repository = "acme/net"
  token = "api-token"
  api = "http://127.0.0.1:${port}"`;

function announce(daemon, { secret = "shared", event = "build.finished", slug = "net", number = 5 } = {}) {
  return fetch(`${daemon.url}/api/v1/projects/hooked/webhooks/buildkite`, {
    method: "POST",
    headers: { "x-buildkite-token": secret, "x-buildkite-event": event },
    body: JSON.stringify({ event, pipeline: { slug }, build: { number, commit: commitOf(number), branch: "main" } }),
  });
}

/** Ends TLS, and serves `target()` under /tools/opflake and nothing elsewhere. */
function tlsProxy(target) {
  const making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout -";
  const pem = execFileSync("openssl", making.split(" "), { stdio: ["ignore", "pipe", "ignore"] });
  return createTlsServer({ key: pem, cert: pem }, (incoming, outgoing) => {
    const [, path] = incoming.url.split("/tools/opflake");
    if (!path) return outgoing.writeHead(404).end();
    const { method, headers } = incoming;
    const relay = (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    incoming.pipe(request(target() + path, { method, headers }, relay));
  });
}

/** Buildkite, with one job that passed in build 5 and none in any other. It answers once `ready` has settled. */
function buildkite(ready) {
  return createServer(async ({ url }, reply) => {
    await ready;
    if (url.includes("log.txt")) return reply.end("=== 2 passed in 0.1s ===");
    const jobs = url.includes("builds/5") ? [{ type: "script", id: "j", name: "ops", state: "passed" }] : [];
    reply.end(JSON.stringify(url.includes("artifacts") ? [] : { jobs }));
  });
}

export function webhooksSuite(test) {
  test("shows a gate that waits on a delivery, over TLS behind a proxy, under a path", async ({ program, arrive }) => {
    let answer;
    const ready = new Promise((resolve) => {
      answer = resolve;
    });
    let target;
    await serving(
      tlsProxy(() => target),
      (proxyPort) =>
        serving(buildkite(ready), (port) =>
          ownDaemon(program, { config: configOf(port) }, async (daemon) => {
            target = daemon.url;
            const url = `https://127.0.0.1:${proxyPort}/tools/opflake`;
            const visitor = await arrive(url, { ignoreHTTPSErrors: true });
            await visitor.signIn(daemon.token, "#/p/hooked/upload");
            await visitor.sees(`OPFLAKE_URL=${url}`);
            await announce(daemon);
            await visitor.open(`#/p/hooked/release?commit=${commitOf(5)}`);
            await visitor.sees("Not decided yet: 5cccccc");
            await visitor.sees("are not fetched yet");
            answer();
            await visitor.sees("Clear to ship: 5cccccc on main");
            await visitor.page.close();
          }),
        ),
    );
  });

  test("says where a webhook goes, and what became of each call", async ({ program, arrive }) => {
    await serving(buildkite(), (port) =>
      ownDaemon(program, { config: `public_url = "https://opflake.example"\n${configOf(port)}` }, async (daemon) => {
        for (const call of [{ event: "ping" }, { secret: "wrong" }, { slug: "other" }, { number: 6 }]) {
          await announce(daemon, call);
        }
        const visitor = await arrive(daemon.url);
        await visitor.signIn(daemon.token, "#/p/hooked/settings/webhooks?add=github");
        await visitor.sees("Nothing stored");
        const calls = await visitor.card("Buildkite").getByRole("listitem").allTextContents();
        assert.match(calls.join("\n"), /^Taken.*\nRefused.*acme\/other.*\nRefused.*secret.*\nIgnored The ping/);
        await visitor.sees("https://opflake.example/api/v1/projects/hooked/webhooks/buildkite");
        await visitor.sees(`${daemon.folder}/opflake.toml`);
        await visitor.sees("tick Workflow runs");
        await visitor.checkAccessibility();
        await visitor.page.close();
      }),
    );
  });

  test("retries and dismisses a failed delivery", async ({ program, arrive }) => {
    let asked = 0;
    const provider = createServer((_, reply) => reply.writeHead(404).end(`${++asked}`)).unref();
    await once(provider.listen(0, "127.0.0.1"), "listening");
    await ownDaemon(program, { config: configOf(provider.address().port) }, async (daemon) => {
      await daemon.api("projects", { name: "hooked" });
      const visitor = await arrive(daemon.url);
      await visitor.signIn(daemon.token, "#/p/hooked/settings/webhooks");
      await announce(daemon);
      await visitor.page.reload();
      await visitor.button("Dismiss").waitFor();
      await visitor.checkAccessibility();
      const before = asked;
      await visitor.button("Retry").click();
      await until("the retry to fail", async () => {
        const { items } = await daemon.api("projects/hooked/deliveries?state=failed");
        return asked > before && items.length;
      });
      await visitor.link("5cccccc").click();
      await visitor.sees("Do not ship: 5cccccc");
      await visitor.page.goBack();
      await visitor.button("Dismiss").click();
      await visitor.button("Dismiss it").click();
      await visitor.page.locator(".badge", { hasText: "Dismissed" }).waitFor();
      await visitor.page.close();
    });
  });
}

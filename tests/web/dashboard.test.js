// Usage: tests/web/run dashboard.test.js build/bin/opflake [a pattern for tests' names]
// The suites share one daemon and one browser; each test has a browser profile of its own.
import { after, before, describe, it } from "node:test";
import { accessSuite } from "./access.js";
import { exampleSuite } from "./example.js";
import { fillHistory, tightMatmul, wrongSoftmax } from "./fixtures.js";
import { fleetSuite } from "./fleet.js";
import { gateSuite } from "./gate.js";
import { Daemon, launchBrowser } from "./harness.js";
import { historySuite } from "./history.js";
import { journeySuite } from "./journey.js";
import { uploadsSuite } from "./uploads.js";
import { viewsSuite } from "./views.js";
import { Visitor } from "./visitor.js";
import { webhooksSuite } from "./webhooks.js";

describe("The dashboard", () => {
  const world = { program: process.argv[2] };

  before(async () => {
    world.daemon = await Daemon.start(world.program);
    world.browser = await launchBrowser();
    await fillHistory(world.daemon, "history");
    for (const opcase of [wrongSoftmax, tightMatmul]) await world.daemon.api("projects/cases/runs?commit=v1", opcase);
    await world.daemon.awaitReplays();
  });

  after(() => Promise.all([world.browser?.close(), world.daemon?.stop()]));

  /** A test also fails on a console error, an uncaught exception, or a request to another host. */
  function test(name, body) {
    if (!name.match(process.argv[3] ?? "")) return;
    it(name, async (context) => {
      const visitors = [];
      async function arrive(url = world.daemon.url, options = {}) {
        visitors.push(await Visitor.arrive(world.browser, url, options));
        return visitors.at(-1);
      }
      try {
        await body({ ...world, arrive, skip: (why) => context.skip(why) });
      } finally {
        await Promise.all(visitors.map((visitor) => visitor.leave()));
      }
    });
  }

  for (const suite of [
    journeySuite,
    uploadsSuite,
    accessSuite,
    viewsSuite,
    historySuite,
    gateSuite,
    exampleSuite,
    webhooksSuite,
    fleetSuite,
  ])
    suite(test);
});

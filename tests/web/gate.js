import assert from "node:assert/strict";
import { junitOf, outOfMemory, wrongResult } from "./fixtures.js";

export function gateSuite(test) {
  test("stays on main when a branch uploads a green run", async ({ daemon, arrive }) => {
    await daemon.api("projects/red/runs?commit=m1&branch=main", junitOf({ test_a: wrongResult() }));
    await daemon.api("projects/red/runs?commit=b1&branch=mine", junitOf({ test_a: "" }));
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/red/release");
    await visitor.sees("Do not ship: m1 on main");
    await visitor.open("#/p/red");
    await visitor.sees("Do not ship: m1 on main");
    await visitor.sees("1 failing test");
    await visitor.field("Branch").selectOption("mine");
    await visitor.sees("Clear to ship: b1 on mine");
    await visitor.sees("No test is failing on mine");
  });

  test("lists main's wrong result behind a later lack of memory and a branch's many failures", async ({
    daemon,
    arrive,
  }) => {
    const upload = (query, tests) => daemon.api(`projects/hidden/runs?${query}`, junitOf(tests));
    const many = (text) => Object.fromEntries(Array.from({ length: 250 }, (_, count) => [`test_${count}`, text]));
    await upload("commit=m1&branch=main&isa=avx512&job=new", { ...many(""), test_a: wrongResult() });
    await upload("commit=m1&branch=main&isa=avx2&job=old", { ...many(""), test_a: outOfMemory });
    await upload("commit=b1&branch=mine&isa=avx512&job=new", { ...many(outOfMemory), test_a: "" });
    await upload("commit=b2&branch=mine&isa=avx512&job=new", { ...many(""), test_a: "" });
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/hidden");
    await visitor.card("Needs attention").getByText("Wrong result").waitFor();
    assert.deepEqual(await visitor.listed(), ["ops.test_a"]);
  });

  test("shows a commit that lacks its jobs as undecided, and keeps their list short", async ({ daemon, arrive }) => {
    const upload = (commit, job) =>
      daemon.api(`projects/matrix/runs?branch=main&commit=${commit}&job=${job}`, junitOf({ [job]: "" }));
    for (const job of "abcdefgh") await upload("c1", job);
    await upload("c2", "a");
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/matrix");
    const badges = visitor.card("Latest commits").locator(".badge");
    await badges.nth(1).waitFor();
    assert.deepEqual(await badges.allTextContents(), ["Not decided yet", "Clear to ship"]);
    await visitor.button("Show 3 more").click();
    await visitor.sees("Job h has not reported");
  });

  test("lists what did not run, and takes an admin's ways out", async ({ daemon, arrive }) => {
    const upload = (query, tests) => daemon.api(`projects/ways/runs?branch=main&${query}`, junitOf(tests));
    for (const commit of ["c1", "c2", "c3"]) {
      await upload(`commit=${commit}&job=unit`, { a: "", b: "", c: "" });
      await upload(`commit=${commit}&job=old`, { d: "" });
    }
    await upload("commit=c4&job=unit", { a: "" });
    const visitor = await arrive();
    const { button, field, sees } = visitor;
    await visitor.signIn(daemon.token, "#/p/ways/release");
    await visitor.card("Not run (3)").getByText("ops.b").waitFor();
    await visitor.checkAccessibility();
    for (const [act, next] of [
      ["Retire the job", "Do not ship: c4"],
      ["Accept the smaller suite", "Clear to ship: c4"],
    ]) {
      await button(act).click();
      await field("Reason").fill("on purpose");
      await button("Do it").click();
      await sees(next);
    }
    await visitor.open("#/p/ways/settings/retired");
    await button("Require again").click();
    await button("Require it").click();
    await sees("No job is retired");

    const { id } = await upload("commit=c4&job=old&status=2", { d: "" });
    await visitor.open("#/p/ways/release");
    await button("Dismiss").click();
    await button("Do it").click();
    await sees("Clear to ship: c4");
    await visitor.open(`#/p/ways/runs/${id}`);
    await button("Delete").click();
    await button("Delete it").click();
    await sees("7 runs");
  });

  test("does not ask for a run again once it has deleted it", async ({ daemon, arrive }) => {
    await daemon.api("projects/gone/runs", junitOf({ a: "" }));
    const { id } = await daemon.api("projects/gone/runs", junitOf({ b: "" }));
    const visitor = await arrive();
    await visitor.signIn(daemon.token, `#/p/gone/runs/${id}`);
    await visitor.button("Delete").click();
    // Seen in the page, since a request that is called off at once may never reach the network.
    const asked = await visitor.page.evaluateHandle(() => {
      const requests = [];
      const send = window.fetch;
      window.fetch = (url, init) => {
        requests.push({ url, method: init.method ?? "GET" });
        return send(url, init);
      };
      return requests;
    });
    await visitor.button("Delete it").click();
    await visitor.sees("1 run");
    const ofRun = (await asked.jsonValue()).filter(({ url }) => url.endsWith(`/runs/${id}`));
    assert.equal(ofRun.at(-1).method, "DELETE");
  });

  test("warns of a level whose job skipped every test", async ({ daemon, arrive }) => {
    await daemon.api("projects/idle/runs?isa=amx", '<testsuite><testcase name="a"><skipped/></testcase></testsuite>');
    await daemon.api("projects/idle/runs?isa=avx2", junitOf({ a: "", b: wrongResult() }));
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/idle/hardware");
    await visitor.sees("1 failure in 2 results of 2 runs");
    assert.equal(
      await visitor.page.locator(".levels li", { hasText: "AMX" }).locator(".warn").textContent(),
      "No test ran",
    );
    assert.equal(await visitor.page.locator(".levels li", { hasText: "NEON" }).count(), 0);
  });

  test("shows the Arm levels of a project that runs on Arm", async ({ daemon, arrive }) => {
    await daemon.api("projects/servers/runs?cpu=AWS+Graviton3", junitOf({ a: "" }));
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/servers/hardware");
    await visitor.sees("AWS Graviton3");
    assert.deepEqual(await visitor.page.locator(".levels li strong").allTextContents(), ["NEON", "SVE", "SVE2"]);
  });
}

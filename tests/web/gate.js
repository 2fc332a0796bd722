import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { junitOf, wrongResult } from "./fixtures.js";

const BANNERS = {
  pass: ["good", "Clear to ship"],
  block: ["bad", "Do not ship"],
  pending: ["warn", "Not decided yet"],
};

export function gateSuite(test) {
  test("holds each banner of the example to the gate, and tells new failures from main's", async ({
    daemon,
    arrive,
  }) => {
    const env = { ...process.env, OPFLAKE_URL: daemon.url, OPFLAKE_TOKEN: daemon.token };
    execFileSync(fileURLToPath(new URL("../../deploy/examples/upload", import.meta.url)), { env });
    await daemon.awaitReplays();
    const visitor = await arrive();
    await visitor.signIn(daemon.token);
    for (const { commit, branch } of (await daemon.api("projects/example/commits")).items) {
      const gate = await daemon.api(`projects/example/gate?commit=${commit}`);
      const [tone, name] = BANNERS[gate.decision];
      await visitor.open(`#/p/example/release?commit=${commit}&all=true`);
      await visitor.page
        .locator(`.banner.${tone}`, { hasText: `${name}: ${commit.slice(0, 7)} on ${branch}` })
        .waitFor();
      assert.deepEqual(
        await visitor.listed(visitor.card(/^Blocking/)),
        gate.blocking.map(({ test }) => test),
      );
    }

    await visitor.open("#/p/example");
    await visitor.field("Branch").selectOption("fix-softmax");
    await visitor.link("Compare with main").click();
    await visitor.sees("Breaks nothing new");
    assert.ok((await visitor.listed(visitor.card("Failing at the base too"))).includes("test_ops.test_gelu_float32"));
    await visitor.open("#/p/example/release?commit=fused-layer-norm&base=main");
    await visitor.sees("Do not merge");
    assert.deepEqual(await visitor.listed(visitor.card("Blocking")), Array(3).fill("test_ops.test_layer_norm_float32"));
  });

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

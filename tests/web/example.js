// The project that the quickstart serves.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { runToEnd } from "./harness.js";

const BANNERS = {
  pass: ["good", "Clear to ship"],
  block: ["bad", "Do not ship"],
  pending: ["warn", "Not decided yet"],
};

/** Only the first call uploads anything. */
async function visitExample({ daemon, arrive }, place = "") {
  const env = { ...process.env, OPFLAKE_URL: daemon.url, OPFLAKE_TOKEN: daemon.token };
  const upload = fileURLToPath(new URL("../../deploy/examples/upload", import.meta.url));
  assert.equal(await runToEnd(upload, [], { env }), 0);
  await daemon.awaitReplays();
  const visitor = await arrive();
  await visitor.signIn(daemon.token, `#/p/example${place}`);
  return visitor;
}

async function findingsLinked(card) {
  const links = await card.locator(".entries a").evaluateAll((all) => all.map(({ hash }) => hash));
  return new Set(links.map((hash) => Number(hash.split("/").at(-1))));
}

export function exampleSuite(test) {
  test("holds each banner of the example to the gate, and tells new failures from main's", async (world) => {
    const { daemon } = world;
    const visitor = await visitExample(world);
    const decisions = new Set();
    for (const { commit, branch } of (await daemon.api("projects/example/commits")).items) {
      const gate = await daemon.api(`projects/example/gate?commit=${commit}`);
      const [tone, name] = BANNERS[gate.decision];
      decisions.add(gate.decision);
      await visitor.open(`#/p/example/release?commit=${commit}&all=true`);
      await visitor.page
        .locator(`.banner.${tone}`, { hasText: `${name}: ${commit.slice(0, 7)} on ${branch}` })
        .waitFor();
      for (const [title, rulings] of Object.entries({ Blocking: gate.blocking, Excused: gate.excused })) {
        assert.deepEqual(await findingsLinked(visitor.card(title)), new Set(rulings.map(({ id }) => id)));
      }
    }
    assert.deepEqual([...decisions].sort(), ["block", "pass"]);

    await visitor.open("#/p/example");
    await visitor.field("Branch").selectOption("fix-softmax");
    await visitor.sees(/Do not ship: \w+ on fix-softmax/);
    await visitor.link("Compare with main").click();
    await visitor.sees("Breaks nothing new");
    assert.ok((await visitor.listed(visitor.card("Failing at the base too"))).includes("test_ops.test_gelu_float32"));
    await visitor.open("#/p/example/release?commit=fused-layer-norm&base=main");
    await visitor.card("Blocking (3)").waitFor();
    assert.deepEqual(await visitor.listed(visitor.card("Blocking")), ["test_ops.test_layer_norm_float32"]);
    await visitor.open("#/p/example/release?commit=skip-float16&base=main");
    await visitor.card("Not run (30)").waitFor();
    await visitor.sees("Do not merge");
  });

  test("shows the op at fault with its line, its place in the trace and its script", async (world) => {
    const visitor = await visitExample(world);
    // It is new on main, although the pull requests that came after have it too.
    const entry = visitor.page.locator(".entries li", { has: visitor.page.locator(".tag.new") });
    await entry.getByRole("link", { name: "test_model.test_stem_channels_last" }).click();
    const card = visitor.card("The op at fault: aten.native_group_norm");
    assert.match(await card.locator(".source").textContent(), /^test_model.py:\d+\nx = self.norm\(x\)$/);
    const { culprit, trace } = await world.daemon.api(visitor.hash().replace("#/p", "projects"));
    const marks = await card
      .locator(".tall .mark")
      .evaluateAll((all) => all.map((mark) => [mark.getBoundingClientRect().top, mark.matches(".failed")]));
    assert.equal(marks.length, trace.length);
    assert.deepEqual(
      marks
        .sort(([a], [b]) => a - b)
        .map(([, blamed]) => blamed)
        .lastIndexOf(true),
      0,
    );
    assert.match(culprit.script, /native_group_norm/);
    assert.equal(await visitor.saved("Script"), culprit.script);
    await visitor.checkAccessibility();
  });

  test("says that a reproducer was shrunk", async (world) => {
    const visitor = await visitExample(world);
    await visitor.link("test_quantized_linear").click();
    await visitor.sees("This case was shrunk.");
  });
}

import assert from "node:assert/strict";
import { junitOf, wrongResult } from "./fixtures.js";

export function accessSuite(test) {
  test("takes the token out of the address and the history, and sends it only as a header", async ({
    daemon,
    arrive,
  }) => {
    const visitor = await arrive();
    const requests = [];
    visitor.context.on("request", (sent) => requests.push(sent));
    await visitor.signIn(daemon.token, "#/p/history/runs");
    assert.equal(visitor.page.url(), `${daemon.url}/#/p/history/runs`);
    assert.deepEqual(await visitor.context.cookies(), []);
    for (const sent of requests.slice(1)) {
      const { authorization: _, ...others } = await sent.allHeaders();
      assert.ok(!JSON.stringify([sent.url(), others]).includes(daemon.token), sent.url());
    }

    const tab = await visitor.context.newPage();
    await tab.goto(`${daemon.url}/#/p/history/hardware`);
    await tab.getByText("Failures by CPU").waitFor();
    await visitor.button("Sign out").click();
    await tab.getByRole("heading", { name: "Sign in" }).waitFor();
    assert.ok(!(await tab.evaluate(() => JSON.stringify(localStorage))).includes(daemon.token));
    await visitor.page.goBack();
    assert.equal(visitor.page.url(), "about:blank");
  });

  test("signs in with a pasted token or link, and goes on to the address asked for", async ({ daemon, arrive }) => {
    const visitor = await arrive();
    await visitor.page.goto(`${daemon.url}/#/p/history/clusters`);
    await visitor.field("Token").fill("wrong");
    await visitor.button("Sign in").click();
    await visitor.sees("This token is not accepted.");
    visitor.expectRefusal(401);
    await visitor.checkAccessibility();
    for (const pasted of [` ${daemon.token} `, `Bearer ${daemon.token}`, `${daemon.url}/?token=${daemon.token}`]) {
      await visitor.field("Token").fill(pasted);
      await visitor.page.keyboard.press("Enter");
      await visitor.page.getByRole("heading", { name: "Clusters" }).waitFor();
      await visitor.button("Sign out").click();
    }
  });

  test("issues a token that can only read, and revokes it", async ({ daemon, arrive }) => {
    const admin = await arrive();
    await admin.signIn(daemon.token, "#/p/cases/settings/tokens");
    await admin.card("Tokens for cases").getByRole("button", { name: "New token" }).click();
    await admin.field("Name").fill("viewer");
    await admin.button("Issue it").click();
    const secret = await admin.page.locator(".copyable code").textContent();

    const reader = await arrive();
    await reader.signIn(secret);
    await reader.link("test_matmul_tight").click();
    await reader.link("History").waitFor();
    assert.equal(await reader.button("Replay").or(reader.button("Quarantine")).or(reader.link("Upload")).count(), 0);
    await reader.link("Settings").click();
    await reader.sees("Only an admin manages tokens");

    await admin.button("Revoke viewer").click();
    await admin.button("Revoke it").click();
    await admin.sees("Revoked");
    await reader.page.evaluate(() => location.assign("#/p/cases/runs"));
    await reader.sees("Your token is no longer accepted");
    reader.expectRefusal(401);
  });

  test("tells tokens of one name apart, and audits those for all projects", async ({ daemon, arrive }) => {
    const twin = { name: "twin", scope: "read" };
    const ids = [(await daemon.api("tokens", twin)).id, (await daemon.api("tokens", twin)).id];
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/cases/settings/tokens");
    for (const id of ids) await visitor.sees(new RegExp(`^token ${id}$`));
    await visitor.link("Audit log").click();
    await visitor.field("Audit log of").selectOption("all");
    for (const id of ids) await visitor.sees(`twin (token ${id}) with scope read`);
  });

  test("shows names and logs as text", async ({ daemon, arrive }) => {
    const name = `test_<b id="bold">x</b>[a&b=c#d?e/f%20 +é]`;
    const failure = `${wrongResult().trim()} <img id="bold" src="x">`;
    await daemon.api(
      `projects/text/runs?${new URLSearchParams({ commit: "<i>v1</i>", job: name })}`,
      junitOf({ [name]: failure }),
    );
    const visitor = await arrive();
    await visitor.signIn(daemon.token, "#/p/text");
    await visitor.sees("Do not ship: <i>v1</i>");
    for (const step of [`ops.${name}`, "History", /^Finding \d/]) {
      await visitor.link(step).click();
      await visitor.page.getByRole("heading", { level: 1, name: `ops.${name}` }).waitFor();
      await visitor.settle();
      assert.equal(await visitor.page.locator("#bold, i, [role=alert]").count(), 0);
    }
  });
}

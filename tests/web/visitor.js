import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import axe from "axe-core";
import { DEADLINE_MS } from "./harness.js";

/** Someone with a browser profile of their own. Whatever goes wrong in their pages is kept in `complaints`. */
export class Visitor {
  complaints = [];

  static async arrive(browser, url, options = {}) {
    const visitor = new Visitor();
    const complain = (text) => visitor.complaints.push(text);
    const context = await browser.newContext({ reducedMotion: "reduce", ...options });
    context.setDefaultTimeout(DEADLINE_MS);
    context.on("console", (message) => message.type() === "error" && complain(message.text()));
    context.on("weberror", (thrown) => complain(thrown.error().stack));
    context.on("request", (request) => request.url().startsWith(url) || complain(`asked for ${request.url()}`));
    return Object.assign(visitor, { url, context, page: await context.newPage() });
  }

  async signIn(token, hash = "") {
    await this.page.goto(`${this.url}/?token=${token}${hash}`);
    await this.button("Sign out").waitFor();
  }

  /** Goes to a view without loading the page again, and waits until it has all its data. */
  async open(hash) {
    await this.page.evaluate(async (hash) => {
      if (location.hash === hash) return;
      const changed = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
      location.hash = hash;
      await changed;
    }, hash);
    await this.settle();
  }

  settle() {
    return this.page.waitForFunction(() => !document.querySelector(".loading, [aria-busy=true]"));
  }

  button = (name) => this.page.getByRole("button", { name, exact: true });
  link = (name) => this.page.getByRole("link", { name, exact: true });
  field = (label) => this.page.getByLabel(label, { exact: true });
  card = (name) => this.page.getByRole("region", { name });
  sees = (text) => this.page.getByText(text).first().waitFor();
  hash = () => new URL(this.page.url()).hash;

  async listed(within = this.page) {
    await this.settle();
    return within.locator(".entries a.name").allTextContents();
  }

  /** The text of the file that a button downloads. */
  async saved(button) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.button(button).click()]);
    return readFileSync(await download.path(), "utf8");
  }

  /** The browser logs each refused request as an error, so a test that asks for one says so. */
  expectRefusal(status) {
    const before = this.complaints.length;
    this.complaints = this.complaints.filter((text) => !text.includes(`status of ${status}`));
    assert.ok(this.complaints.length < before, `no request was refused with ${status}`);
  }

  async checkAccessibility() {
    if (!(await this.page.evaluate(() => "axe" in window))) await this.page.evaluate(axe.source);
    const { violations } = await this.page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const found = serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
    assert.deepEqual(found, [], `at ${this.hash()}`);
  }

  async leave() {
    await this.context.close();
    assert.deepEqual(this.complaints, []);
  }
}

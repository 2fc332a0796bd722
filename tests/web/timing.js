// Times each view in two projects, for tests/bench/dashboard. Its arguments are a name and a sign-in link for each.
import { launchBrowser, until } from "./harness.js";

const REPEATS = 5;

async function enter(browser, link) {
  const { origin, searchParams, hash } = new URL(link);
  const headers = { authorization: `Bearer ${searchParams.get("token")}` };
  const get = async (path) => (await fetch(`${origin}/api/v1/${path}`, { headers })).json();
  await until("the replays", async () => {
    const { queued, running } = await get("workers");
    return queued + running === 0;
  });
  const { items } = await get(`projects/${hash.split("/")[2]}/findings?limit=10`);
  const { id, test, run } = items.find(({ excerpt }) => excerpt);
  const page = await (await browser.newContext()).newPage();
  await page.addInitScript(() => {
    // The time of the first frame in which the view waits for nothing.
    window.usable = () =>
      new Promise(function check(resolve) {
        const done = document.querySelector("h1") && !document.querySelector(".loading, [aria-busy=true]");
        requestAnimationFrame(() => (done ? resolve(performance.now()) : check(resolve)));
      });
    window.loaded = window.usable();
  });
  await page.goto(link);
  await page.evaluate(() => window.loaded);
  const views = {
    overview: "",
    findings: "/findings",
    finding: `/findings/${id}`,
    tests: "/tests",
    search: "/tests?q=gelu_float32",
    test: `/tests/history?${new URLSearchParams({ test })}`,
    runs: "/runs",
    run: `/runs/${run}`,
    clusters: "/clusters",
    hardware: "/hardware",
    release: "/release",
    settings: "/settings",
  };
  return { page, views, base: `${origin}/${hash}` };
}

/** The milliseconds to open a view from a link, and then to come to it from another view. */
async function time({ page, views, base }, name) {
  await page.goto("about:blank");
  await page.goto(base + views[name]);
  const opened = await page.evaluate(() => window.loaded);
  if (await page.getByRole("alert").count()) throw new Error(`${name} shows an error`);
  const switched = await page.evaluate(async (away) => {
    const back = location.href;
    async function go(href) {
      const start = performance.now();
      location.assign(href);
      await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
      await new Promise(requestAnimationFrame);
      return (await window.usable()) - start;
    }
    await go(away);
    return go(back);
  }, `${base}/upload`);
  return [opened, switched];
}

const browser = await launchBrowser();
try {
  const [firstName, firstLink, secondName, secondLink] = process.argv.slice(2);
  const projects = [await enter(browser, firstLink), await enter(browser, secondLink)];
  const print = (name, cells) => console.log(name.padEnd(10) + cells.map((cell) => cell.padStart(12)).join(""));
  print(
    "ms",
    ["link", "tab"].flatMap((way) => [`${way}, ${firstName}`, secondName, "ratio"]),
  );
  for (const name of Object.keys(projects[0].views)) {
    const samples = [[], []];
    for (let repeat = 0; repeat < REPEATS; ++repeat) {
      for (const side of [0, 1]) samples[side].push(await time(projects[side], name));
    }
    const cells = [0, 1].flatMap((way) => {
      const [first, second] = samples.map(
        (times) => times.map((both) => both[way]).sort((a, b) => a - b)[REPEATS >> 1],
      );
      return [first.toFixed(0), second.toFixed(0), (second / first).toFixed(2)];
    });
    print(name, cells);
  }
} finally {
  await browser.close();
}

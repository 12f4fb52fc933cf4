// Uses two dashboards in Chromium: node browser.js CHROMIUM SAMPLE_LINK EMPTY_LINK
// With GREENKEEP_TEST_SCREENSHOTS set to a folder, it leaves a picture of each page there.
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const [executablePath, sample, empty] = process.argv.slice(2);
const folder = process.env.GREENKEEP_TEST_SCREENSHOTS;
const PAGES = {
  overview: "/",
  repo: "/repo?id=git.example.org%2Fyou%2Fshop",
  findings: "/findings",
  finding: "/finding?id=a1b2c3d4e5f6",
  activity: "/activity",
  start: "/dry-run",
  mistake: "/?days=abc",
};
const DESK = { width: 1280, height: 900 };
const faults = [];

async function open(browser, link, options) {
  const page = await browser.newPage({ baseURL: link, viewport: DESK, ...options });
  page.setDefaultTimeout(120000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security") && faults.push(message.text()));
  page.on("request", (it) => new URL(it.url()).origin === new URL(link).origin || faults.push(it.url()));
  await visit(page, link);
  return page;
}

// Waits until the script has asked for the page with the token, and shown the answer.
async function visit(page, address) {
  await page.goto(address);
  await page.locator("#locked[hidden]").waitFor({ state: "detached" });
}

async function look(page, name, fullPage = true) {
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
  if (folder) await page.screenshot({ path: `${folder}/${name}.png`, fullPage });
}

async function firstScreenNamesAMerge(page) {
  const merge = await page.getByText("raise the coverage of").first().boundingBox();
  assert.ok(merge.y + merge.height <= DESK.height, `the first merge is at ${merge.y}`);
}

async function everyPageFits(browser) {
  const phone = { viewport: { width: 360, height: 740 } };
  const backgrounds = new Set();
  for (const [name, options] of Object.entries({ light: {}, dark: { colorScheme: "dark" }, phone })) {
    const page = await open(browser, sample, options);
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    if (name === "light") await firstScreenNamesAMerge(page);
    if (name === "light") await look(page, "dashboard", false);
    for (const [title, address] of Object.entries(PAGES)) {
      await visit(page, address);
      await look(page, `${name}-${title}`);
    }
    await page.close();
  }
  assert.equal(backgrounds.size, 2);
}

async function theKeyboardIsEnough(browser) {
  const page = await open(browser, sample);
  assert.ok(!page.url().includes("token"));
  await page.keyboard.press("p");
  await page.keyboard.type("on <b>holiday</b>");
  await look(page, "pause-dialog", false);
  await page.keyboard.press("Enter");
  await page.getByText("Paused: on <b>holiday</b>").waitFor();
  await look(page, "paused", false);
  await page.getByRole("button", { name: "Resume" }).press("Enter");
  await page.locator(".banner").waitFor({ state: "detached" });

  await page.keyboard.press("/");
  await page.locator("#search:focus").waitFor();
  await page.keyboard.type("shop/cart.py:31");
  await page.keyboard.press("Enter");
  await page.waitForURL(/q=shop/);
  await page.locator(".rows li").first().waitFor();
  assert.equal(await page.locator(".rows li").count(), 1);
  await page.getByRole("button", { name: "Ignore" }).press("Enter");
  await page.getByLabel("Until").fill("2099-01-02");
  await page.keyboard.press("Enter");
  await page.getByText("ignored until 2099-01-02").waitFor();
  await page.getByRole("button", { name: "Stop ignoring" }).press("Enter");
  await page.getByText("the next run looks at it again").waitFor();
  assert.equal(await page.locator(".rows .badge").textContent(), "waiting");

  await page.keyboard.press("t");
  await page.reload();
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).colorScheme), "dark");
}

async function aClickDoesOnlyWhatThePageShowed(browser) {
  const page = await open(browser, sample);
  const post = (address, form) =>
    page.request.post(address, { form, headers: { Authorization: `Bearer ${sample.split("=").pop()}` } });

  await visit(page, "/findings?q=httpx");
  await page.getByRole("button", { name: "Ignore" }).click();
  await page.getByText("The next run closes its pull request").waitFor();
  await look(page, "ignore-dialog", false);
  await page.getByRole("button", { name: "Cancel" }).click();

  // After the first click, the other ignored finding's button lies under the pointer.
  for (const id of ["d40e77a1c5b3", "f16b9ce40d52"]) await post("/api/ignore", { id });
  await visit(page, "/findings?q=ignored");
  const buttons = page.getByRole("button", { name: "Stop ignoring" });
  await buttons.first().click();
  await buttons.nth(1).waitFor({ state: "detached" });
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
  await buttons.hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await visit(page, "/findings?q=ignored");
  assert.deepEqual([posts, await buttons.count()], [[], 1]);

  // The page goes on refreshing while Resume has the focus.
  await post("/api/pause", { reason: "on holiday" });
  await visit(page, "/");
  await page.keyboard.press("Tab");
  await page.getByRole("button", { name: "Resume" }).focus();
  await post("/api/pause", { reason: "a merge was reverted" });
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await page.getByText("on holiday a merge was reverted").waitFor();
  await page.keyboard.press("Enter");
  await page.locator(".banner").waitFor({ state: "detached" });
}

async function theLinkUnlocksBookmarks(browser) {
  const page = await open(browser, new URL(sample).origin);
  await page.getByText("This dashboard is locked").waitFor();
  await look(page, "locked");
  await page.goto(sample);
  await page.getByText("Other events").waitFor();
  // One bookmark has no token, and the other has one that no longer works.
  for (const bookmark of [PAGES.activity, `${PAGES.finding}#token=outdated`]) {
    await visit(page, bookmark);
    assert.equal(await page.locator("#locked").count(), 0);
  }
  await page.getByText("4 of 4 mutants were caught").waitFor();
  assert.deepEqual(await page.context().cookies(), []);
}

async function aPageDoesNotOutliveItsDashboard(browser) {
  const page = await open(browser, sample);
  await page.getByRole("heading", { name: "things need you" }).waitFor();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await page.route("**/*", (route) => route.abort("connectionrefused"));
  await page.getByRole("heading", { name: "The dashboard does not answer" }).waitFor();
  assert.equal(await page.getByText("healthy").count(), 0);
  await look(page, "unreachable");
}

async function theEmptyStateLeadsToTheDemo(browser) {
  const page = await open(browser, empty);
  await look(page, "empty");
  await page.getByRole("button", { name: "Run the demo" }).click();
  await page.getByText("Finished").waitFor();
  assert.match(await page.locator("#log").textContent(), /merged F401/);
  await look(page, "dry-run");
}

(async () => {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const checks = [
      everyPageFits,
      theKeyboardIsEnough,
      aClickDoesOnlyWhatThePageShowed,
      theLinkUnlocksBookmarks,
      aPageDoesNotOutliveItsDashboard,
      theEmptyStateLeadsToTheDemo,
    ];
    for (const check of checks) {
      await check(browser);
    }
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
})();

// From a question to its answer, on recordings of real programs.
import assert from "node:assert/strict";
import { appendFileSync, cpSync, renameSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, report, rest } from "./driver.js";
import {
  compile,
  eventually,
  folder,
  hasText,
  hasTexts,
  journey,
  parameter,
  recorded,
  rowName,
  Unfit,
} from "./support.js";

const PAGES = ["summary", "grid", "flame", "timeline", "source", "memory"];
const MARKUP = "<img src=x>";

const recordLock = recorded(() => [compile("examples/lock.c")]);
const phases = recorded(() => [compile("tests/workloads/phases.c")]);
const paused = recorded(() => [compile("examples/sleep.c")], "--resume-after", "100ms");
const crowd = recorded(() => [
  compile("tests/workloads/crowd.c"),
  compile("tests/workloads/plugin.c", "-shared", "-fPIC"),
]);
const namesakes = recorded(() => [compile("tests/workloads/namesakes.cpp")]);
const oddNames = recorded(() => [compile("tests/workloads/odd_names.c", "-g0"), MARKUP]);

/** The example contends only while it has two CPUs. */
function lock() {
  const { cpus, core_time: causes } = report(recordLock());
  const preempted = causes.find(({ cause }) => cause === "preempted")?.share;
  if (cpus < 2 || preempted > 0.2) throw new Unfit("the example did not get two CPUs");
  return recordLock();
}

function chosenLines(page, title) {
  return page.getByRole("listbox", { name: title }).getByRole("option", { selected: true });
}

journey("a finding leads to its source line", lock, async ({ page, visit }) => {
  await visit("summary");
  await hasText(page.getByRole("heading", { level: 1 }), /^lock keeps [\d.]+ of \d+ CPU/);
  await hasText(page.getByRole("region", { name: "Core time" }), /useful \d.*lock \d/s);
  const finding = page.getByRole("article").filter({ hasText: "cache.lock" });
  await finding.getByRole("link", { name: "Source" }).click();
  await hasText(chosenLines(page, "Source"), /pthread_mutex_lock\(&cache.lock\); \/\* the culprit/);
  await hasText(chosenLines(page, "Assembly").filter({ hasText: "call" }), /pthread_mutex_lock/);

  await page
    .getByRole("option", { name: /call .*compute_value/ })
    .last()
    .click();
  await hasText(chosenLines(page, "Source"), /compute_value\(\);/);

  await page.goBack();
  await finding.getByRole("link", { name: "Lost time" }).click();
  await hasText(page.locator(".status b"), /^lock$/);
});

journey("a wait leads to its waker", lock, async ({ page, visit, recording }) => {
  const middle = report(recording).elapsed_s / 2;
  await visit(`timeline?filter=pool=*serve&window=${middle}s..${middle + 0.02}s`);
  const lane = await page
    .getByRole("treeitem", { name: /^lock \(/ })
    .first()
    .boundingBox();
  await page.mouse.click(lane.x + lane.width + 20, lane.y + lane.height / 2);
  const pane = page.getByRole("complementary", { name: "Selected state" });
  await pane.waitFor();
  while (!/object\s+cache\.lock.*Jump to/s.test(await pane.innerText())) {
    await page.keyboard.press("ArrowRight");
    await rest(page);
  }
  await hasText(pane.getByRole("region", { name: "Stack" }), /pthread_mutex_lock.*cache_fill/s);
  const waker = pane.getByRole("region", { name: "Waker" });
  await hasText(waker, /pthread_mutex_unlock.*serve/s);
  const [, name] = /^Ended by (.*)/.exec(await waker.innerText());

  await pane.getByRole("button", { name: "Jump to the waker" }).click();
  await hasTexts(page.getByRole("treeitem", { selected: true }).locator(".clip"), [name]);
  await hasText(pane.getByRole("heading", { level: 2 }), /^Running/);
});

journey("600 threads narrow to those in one module", crowd, async ({ page, visit }) => {
  await visit("timeline");
  await hasText(page.locator(".status"), /^601 threads/);
  const idlers = page.getByRole("treeitem", { name: /idler-#/ });
  assert.equal(await idlers.getAttribute("aria-expanded"), "false");
  const height = () => page.locator(".timeline").evaluate((lanes) => lanes.scrollHeight);
  await idlers.click();
  await eventually(async () => assert.ok((await height()) > 600 * 20));
  await page.getByRole("button", { name: /^Hide \d+ idle/ }).click();
  await eventually(async () => assert.ok((await height()) < 300 * 20));

  await page.keyboard.press("f");
  await page.keyboard.type("plug");
  await page.getByRole("option", { name: "plugin module" }).click();
  await hasText(page.locator(".status"), /^[45] threads/); // the main one, if it was seen loading it

  await page.getByRole("link", { name: "Grid" }).click();
  await page.getByRole("link", { name: "Threads" }).click();
  for (const [position, worker] of [3, 2, 1, 0].entries())
    await hasText(rowName(page, position), new RegExp(`^worker-${worker}`));
  await page.reload();
  await hasText(page.locator(".status"), /^[45] rows/);
  await page.getByRole("button", { name: "Remove module=plugin" }).click();
  await hasText(page.locator(".status"), /^601 rows/);
  await page.goBack();
  await hasText(page.locator(".status"), /^[45] rows/);
});

journey("a range of time filters the grid", phases, async ({ page, visit, recording }) => {
  const endS = report(recording).elapsed_s;
  await visit("timeline");
  const plot = await page.getByRole("img", { name: "Timeline" }).boundingBox();
  await page.mouse.move(plot.x + plot.width * 0.02, plot.y + 10);
  await page.mouse.down();
  await page.mouse.move(plot.x + plot.width * 0.2, plot.y + 10, { steps: 3 });
  await page.mouse.up();
  const time = await eventually(() => parameter(page, "time").toString());
  const [from, to] = time.split("..").map(parseFloat);
  assert.ok(Math.abs(from / endS - 0.02) < 0.01 && Math.abs(to / endS - 0.2) < 0.01, time);

  await page.keyboard.press("2");
  const { rows } = report(recording, "hotspots", "--time", time);
  await hasText(page.locator(".status"), new RegExp(`^${rows.length} rows`));
  await hasTexts(rowName(page, 0), [rows[0].function]);
  const names = rows.map((row) => row.function);
  assert.ok(names.includes("early") && !names.includes("help"));
  await page.getByRole("button", { name: `Remove time=${time}` }).click();
  const count = report(recording, "hotspots").rows.length;
  await hasText(page.locator(".status"), new RegExp(`^${count} rows`));
});

journey("a pause shows on the summary and the timeline", paused, async ({ page, visit }) => {
  await visit("summary");
  await hasText(page.locator(".figures"), /Paused\s+\d/);
  await visit("timeline");
  await page.getByRole("img", { name: /^Timeline, paused for \d/ }).waitFor();
});

journey("a flame graph searches, zooms and inverts", phases, async ({ page, visit }) => {
  const box = page.locator(".status b");
  await visit("flame?filter=function=shared");
  await page.getByRole("searchbox").fill("early");
  await hasText(page.getByText("Matches"), /, (5[5-9]|6\d|7[0-5])\.\d%$/);
  await page.keyboard.press("Enter");
  while ((await box.innerText()) !== "early") {
    await page.keyboard.press("ArrowDown");
    await rest(page);
  }
  await page.keyboard.press("Enter");
  await hasText(page.getByText("Matches"), /100%$/);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("s");
  await hasText(chosenLines(page, "Source"), /costly line/);

  await visit("flame?weight=wait&filter=function=pause_between");
  await page.getByRole("button", { name: "Inverted" }).click();
  await rest(page);
  await page.keyboard.press("ArrowDown");
  await hasText(box, /sleep/);
});

journey("each overload leads to its own source", namesakes, async ({ page, visit }) => {
  await visit("grid?view=tree&search=work");
  await page
    .getByRole("rowheader", { name: /^work \(namesakes/ })
    .last()
    .click();
  await page.keyboard.press("Enter");
  await hasText(chosenLines(page, "Source"), /the shorter/);
  await page.keyboard.press("ArrowUp");
  await hasText(chosenLines(page, "Source"), /{\s*$/);

  await page.getByRole("link", { name: "Callers and callees" }).press("Enter");
  await hasTexts(rowName(page, 0), ["main"]);
  const [, total] = /total: (.*?),/.exec(
    await page.locator("#row-0").getAttribute("aria-description"),
  );
  await hasText(page.getByRole("region", { name: "CPU time" }), new RegExp(`${total}\\s+100%`));
});

journey("names stay text on every page", oddNames, async ({ page, visit }) => {
  for (const name of PAGES) {
    await visit(`${name}?filter=${encodeURIComponent(`thread=${MARKUP}`)}`);
    await hasText(page.locator(".chip .clip"), /^<img src=x>$/);
    assert.equal(await page.locator("img, t").count(), 1, name);
  }
  await visit("timeline");
  await page.getByRole("treeitem", { name: MARKUP }).waitFor();
  await visit("grid?search=get(");
  await hasTexts(rowName(page, 0), ["<T>::get([u8; 2], x)"]);
  await page.getByRole("link", { name: "Filter to this" }).click();
  await page.getByRole("link", { name: "Threads" }).click();
  await hasText(rowName(page, 0), /^<img src=x>/);
  assert.equal(await page.locator("img, t").count(), 1);
});

const [original, moved] = ["original", "moved"].map((name) => join(folder, name));
const copied = recorded(() => {
  cpSync(join(CHECKOUT, "examples"), original, { recursive: true });
  return [compile(join(original, "serial.c"))];
});

function afterMoving() {
  const recording = copied();
  renameSync(original, moved);
  return [recording, "--source-map", `${original}=${moved}`];
}

journey("a moved source is found, and a changed one said", afterMoving, async ({ page, visit }) => {
  const file = join(moved, "serial.c");
  const source = page.getByRole("region", { name: "Source" });
  await visit("source?focus=main");
  await hasText(source, /int main\(int argc/);

  appendFileSync(file, "/* changed */\n");
  await page.reload();
  await hasText(source.getByRole("status"), /serial\.c has changed since the recording/);
  assert.doesNotMatch(await source.innerText(), /int argc/);
  renameSync(file, `${file}.gone`);
  await page.reload();
  await hasText(source.getByRole("status"), /serial\.c is missing/);
});

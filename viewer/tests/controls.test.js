// The grid, the timeline and the shell, on seeded recordings, which need no root.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { countBlankCells, report, rest, synthesize } from "./driver.js";
import { eventually, folder, hasText, hasTexts, journey, parameter, rowName } from "./support.js";

const server = () => synthesize(folder, "server", 100, 100e3);
const wide = () => synthesize(folder, "wide", 300, 50e3);

function heading(page, name) {
  return page.getByRole("columnheader").getByRole("button", { name: new RegExp(`^(. )?${name}$`) });
}

journey("the grid sorts, groups and saves", server, async ({ page, visit, recording }) => {
  await visit("grid");
  await heading(page, "total").click();
  const [widest] = report(recording, "hotspots", "--sort", "total_s").rows;
  await hasTexts(rowName(page, 0), [widest.function]);

  await page.getByRole("combobox", { name: "Group by" }).selectOption("module");
  const modules = report(recording, "hotspots", "--by", "module").rows.map((row) => row.module);
  await hasTexts(rowName(page, 0), modules.slice(0, 1));
  await heading(page, "self").click();
  await hasTexts(rowName(page, 0), modules.slice(-1));

  await page.getByRole("button", { name: "Unfold self_s", exact: true }).click();
  await page.getByRole("menuitem", { name: "Unfold by pool" }).click();
  await page.getByRole("columnheader", { name: /request_worker/ }).waitFor();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "CSV" }).click(),
  ]);
  const [header, ...lines] = readFileSync(await download.path(), "utf8")
    .trim()
    .split(/\r?\n/);
  assert.match(header, /^module,self_s,.*request_worker/);
  const names = lines.map((line) => line.split(",")[0]);
  assert.deepEqual(names, modules.reverse());
});

journey("every view and column is there, with help", server, async ({ page, visit }) => {
  await visit("grid");
  const links = await page.getByRole("navigation", { name: "Views" }).getByRole("link").all();
  assert.ok(links.length >= 9);
  for (const link of links) {
    await link.click();
    await rest(page);
    await hasText(rowName(page, 0).or(page.getByText("This view has no rows")), /./);
    for (const header of await page.getByRole("columnheader").all())
      assert.match(await header.getAttribute("title"), /^\w+: .{5}/);
  }
});

journey("keys walk a tree and open its source", server, async ({ page, visit }) => {
  await visit("grid?view=tree");
  const rowCount = async () => parseInt(await page.locator(".status").innerText());
  const before = await rowCount();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowLeft");
  await eventually(async () => assert.ok((await rowCount()) < before));
  await page.keyboard.press("ArrowRight");
  await eventually(async () => assert.equal(await rowCount(), before));
  await page.keyboard.press("ArrowDown");
  await rest(page);
  const name = await rowName(page, 2).innerText();
  await hasTexts(page.getByRole("complementary").getByRole("heading", { level: 2 }), [name]);
  await page.keyboard.press("c");
  await hasTexts(page.locator(".focus h2"), [name]);
  await page.goBack();
  await hasTexts(page.getByRole("row", { selected: true }).getByRole("rowheader"), [name]);
});

journey("a wide grid draws only what is in sight", wide, async ({ page, visit, recording }) => {
  await visit("grid?unfold=self_s:thread");
  const [grid, first] = [page.getByRole("grid"), page.getByRole("columnheader").first()];
  const corner = await first.boundingBox();
  const elementCount = await grid.locator("*").count();
  await grid.evaluate((element) => element.scrollTo(20e3, element.scrollHeight));
  const { rows } = report(recording, "hotspots");
  await hasTexts(rowName(page, rows.length - 1), [rows.at(-1).function]);
  await eventually(async () => assert.equal(await countBlankCells(page), 0));
  assert.deepEqual(await first.boundingBox(), corner);
  assert.equal((await rowName(page, rows.length - 1).boundingBox()).x, corner.x);
  assert.ok((await grid.locator("*").count()) < elementCount * 1.5);
});

/** The colours in one row of pixels of the timeline, as #rrggbb. */
function coloursAt(page, y) {
  return page.getByRole("img", { name: "Timeline" }).evaluate((canvas, pageY) => {
    const top = pageY - canvas.getBoundingClientRect().top;
    const { data } = canvas.getContext("2d").getImageData(0, top, canvas.width, 1);
    const hex = (start) =>
      [...data.slice(start, start + 3)].map((byte) => (256 + byte).toString(16));
    const colourAt = (_, x) =>
      `#${hex(x * 4)
        .map((digits) => digits.slice(1))
        .join("")}`;
    return [...new Set(Array.from({ length: canvas.width }, colourAt))];
  }, y);
}

journey("lanes show their states in either theme", server, async ({ page, visit }) => {
  await visit("timeline");
  const pool = page.getByRole("treeitem", { name: /request_worker/ });
  const { y, height } = await pool.boundingBox();
  const colourOf = (state) =>
    page.evaluate((name) => getComputedStyle(document.body).getPropertyValue(name), `--${state}`);
  const showsRunsAndLocks = () =>
    eventually(async () => {
      assert.ok((await coloursAt(page, y + height - 4)).includes(await colourOf("state-running")));
      assert.ok((await coloursAt(page, y + 3)).includes(await colourOf("state-lock")));
    });
  await showsRunsAndLocks();
  const light = await colourOf("state-running");
  await page.keyboard.press("t");
  assert.notEqual(await colourOf("state-running"), light);
  await showsRunsAndLocks();

  await pool.click();
  await page
    .getByRole("treeitem", { name: /^request-\d+/ })
    .first()
    .waitFor();
  await page.keyboard.press("w");
  await eventually(() => assert.match(parameter(page, "window"), /s\.\..*s/));
  await rest(page);
  const length = await page.getByText("in view").innerText();
  await page.reload();
  await hasTexts(page.getByText("in view"), [length]);
});

journey("a page says why it is empty", server, async ({ page, visit, server: weft }) => {
  await visit("timeline?filter=module=nothing");
  await hasText(page.locator(".empty"), /No thread matches/);
  await visit("grid?filter=module=nothing");
  await hasText(page.locator(".notes"), /No module in this recording matches 'nothing'/);
  await visit("grid?search=nothing");
  await hasText(page.locator(".empty"), /No row has that text/);
  await visit("summary?time=soon");
  await hasText(page.getByRole("alert"), /'soon'/);
  await page.getByRole("link", { name: "Clear the filter" }).click();
  await page.getByRole("heading", { level: 1 }).waitFor();
  await weft.stop();
  await page.getByRole("link", { name: "Flame graph" }).click();
  await hasText(page.getByRole("alert"), /server does not answer/);
});

// The page of cache lines: on a real recording, and on more threads and lines than one could have.
import assert from "node:assert/strict";
import { availableParallelism } from "node:os";
import { report, rest, synthesize } from "./driver.js";
import {
  compile,
  folder,
  hasText,
  hasTexts,
  journey,
  recorded,
  rowName,
  Unfit,
} from "./support.js";

const MARKUP = "<img src=x>";

const recordAtomics = recorded(() => [compile("tests/workloads/sharing.c"), "atomics", 1]);

/** Its threads contend only while they run at once. */
function atomics() {
  if (availableParallelism() < 2) throw new Unfit("the machine has one CPU");
  const { core_time: causes, findings } = report(recordAtomics());
  const isSwamped = causes.some(({ cause, share }) => cause === "preempted" && share > 0.2);
  if (isSwamped && !findings.some(({ kind }) => kind === "false_sharing"))
    throw new Unfit("the workload did not get two CPUs");
  return recordAtomics();
}

journey("false sharing leads to its bytes and source", atomics, async ({ page, visit }) => {
  await visit("summary");
  await hasText(page.getByRole("region", { name: "Core time" }), /false sharing up to \d/);
  const finding = page.getByRole("article").filter({ hasText: "False sharing of pair" });
  await hasText(finding, /upper bounds/);
  await finding.getByRole("link", { name: "Memory" }).click();

  const card = page.getByRole("article", { name: "pair", exact: true });
  await hasText(card, /^False sharing.*Lost\s+up to \d.*No byte was seen.*Pad or align/s);
  await card.getByRole("img", { name: "writes bytes 16–23: pair.left" }).waitFor();
  await card.getByRole("img", { name: "writes bytes 24–31: pair.right" }).waitFor();
  await card.getByRole("row", { name: "pair.right" }).getByRole("link").first().click();
  const source = page.getByRole("listbox", { name: "Source" });
  await hasText(source.getByRole("option", { selected: true }), /atomics 1/);

  await page.goBack();
  await page.getByRole("link", { name: "As a table" }).click();
  await hasTexts(rowName(page, 0), ["pair"]);
  await hasText(page.getByRole("region", { name: "Accesses" }), /writes pair\.left/);
  await visit("flame?weight=lost&cause=false_sharing");
  await hasText(page.locator(".status b"), /^false_sharing$/);
});

/** A line whose 16 counters 600 threads write. */
function crowdedLine(number) {
  const accesses = Array.from({ length: 600 }, (_, tid) => ({
    ...{ stall_s: 1 / (tid + 1), offset: (tid % 16) * 4, size: 4, write: true },
    ...{ thread: `${MARKUP} (${tid})`, field: MARKUP, function: MARKUP, file: MARKUP, line: 1 },
  }));
  return {
    ...{ object: `${MARKUP}[${number}]`, verdict: "true", lost_s: 1, stall_s: 7, threads: 600 },
    ...{ address: "0x40", mapped_file: MARKUP, allocation_function: MARKUP, advice: MARKUP },
    accesses,
  };
}

const unmeasured = () => synthesize(folder, "server", 8, 1000);

journey("crowded lines fold and page, and names stay text", unmeasured, async ({ page, visit }) => {
  await visit("memory");
  await hasText(page.locator(".empty"), /not measured/);

  await page.route("**/api/grid/rows?*", (route) => {
    const first = Number(new URL(route.request().url()).searchParams.get("row"));
    const numbers = Array.from({ length: 11 }, (_, number) => number).slice(first, first + 10);
    return route.fulfill({ json: { count: 11, rows: numbers.map(crowdedLine), notes: [] } });
  });
  await page.reload();
  await hasText(page.getByRole("navigation", { name: "Cards" }), /1–10 of 11/);
  await rest(page);
  await page.keyboard.press("ArrowRight");
  await hasTexts(page.getByRole("heading", { level: 2 }), [`${MARKUP}[10]`]);
  const lanes = page.getByRole("list", { name: "Bytes by thread" }).getByRole("listitem");
  assert.equal(await lanes.count(), 8);
  await hasText(lanes.first(), /^<img src=x> \(0\)\s+and 37 alike/);
  await hasText(lanes.last(), /^334 other threads/);
  await hasText(page.getByRole("figure"), /several threads use bytes 0–63/);

  await page.getByRole("button", { name: "Show more" }).press("Enter");
  await page.waitForURL(/toggled=10/);
  await page.reload();
  await page.getByRole("button", { name: "Show fewer" }).waitFor();
  assert.equal(await lanes.count(), 16);
  assert.equal(await page.locator("img").count(), 1);
});

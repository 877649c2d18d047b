// The cost of a frame on a large page against a small one, in alternating rounds.
import { countBlankCells, openPage, rest, serve } from "../../viewer/tests/driver.js";
import { percentile, traceFrames } from "./frames.js";

const MAX_RATIO = 1.5;
const MAX_WORK_MS = 8;
const SETTLE_MS = 300;

async function open(browser, { recording, hash }) {
  const server = await serve(recording);
  const page = await openPage(browser);
  await page.goto(`${server.url}#/${hash}`);
  await rest(page);
  return { page, server, frames: {}, blankCells: 0 };
}

async function countBlanksAtRest(page) {
  if ((await page.getByRole("grid").count()) === 0) return 0;
  let blanks = 0;
  for (const share of [Math.random(), 0]) {
    await page.getByRole("grid").evaluate((grid, way) => {
      grid.scrollTo(grid.scrollWidth * way, grid.scrollHeight * way);
    }, share);
    await page.waitForTimeout(SETTLE_MS);
    blanks += await countBlankCells(page);
  }
  return blanks;
}

async function memoryOf(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("HeapProfiler.collectGarbage");
  const { usedSize } = await session.send("Runtime.getHeapUsage");
  const { nodes } = await session.send("Memory.getDOMCounters");
  return `${(usedSize / 1e6).toFixed(1)} MB, ${nodes} nodes`;
}

function summarise(frames) {
  const of = (name) => frames.map((frame) => frame[name]);
  const seconds = of("intervalMs").reduce((sum, ms) => sum + ms) / 1e3;
  return {
    medianMs: percentile(of("workMs"), 0.5),
    workMs: percentile(of("workMs"), 0.99),
    intervalMs: percentile(of("intervalMs"), 0.99),
    rate: frames.length / seconds,
  };
}

function verdict(isMet) {
  return isMet ? "met" : "missed";
}

/** `cases` begin with the small one. Prints a table. */
export async function compare(browser, title, cases, gestures, rounds) {
  const opened = [];
  for (const each of cases) opened.push({ ...each, ...(await open(browser, each)) });
  for (let round = 0; round < rounds; round++) {
    for (const each of opened) {
      await each.page.bringToFront();
      for (const [name, gesture] of Object.entries(gestures)) {
        (each.frames[name] ??= []).push(
          ...(await traceFrames(each.page, () => gesture(each.page))),
        );
        each.blankCells += await countBlanksAtRest(each.page);
      }
    }
  }
  console.log(`\n## ${title}\n`);
  console.log(
    `| By | Page | Work, median | Work, p99 | Over the small | Within ${MAX_RATIO}x | Under ${MAX_WORK_MS} ms | Interval, p99 | Frames a second |`,
  );
  console.log(`|${"---|".repeat(9)}`);
  for (const name of Object.keys(gestures)) {
    const small = summarise(opened[0].frames[name]);
    for (const each of opened) {
      const { medianMs, workMs, intervalMs, rate } = summarise(each.frames[name]);
      const ratio = workMs / small.workMs;
      const compared =
        each === opened[0] ? ["", ""] : [`${ratio.toFixed(2)}x`, verdict(ratio <= MAX_RATIO)];
      const [median, work, interval] = [medianMs, workMs, intervalMs].map(
        (ms) => `${ms.toFixed(1)} ms`,
      );
      const cells = [
        name,
        each.name,
        median,
        work,
        ...compared,
        verdict(workMs < MAX_WORK_MS),
        interval,
        rate.toFixed(0),
      ];
      console.log(`| ${cells.join(" | ")} |`);
    }
  }
  console.log("\n| Page | Blank cells at rest | The page's heap afterwards |\n|---|---|---|");
  for (const { name, page, server, blankCells } of opened) {
    const blanks = (await page.getByRole("grid").count()) ? blankCells : "";
    console.log(`| ${name} | ${blanks} | ${await memoryOf(page)} |`);
    await page.close();
    await server.stop();
  }
}

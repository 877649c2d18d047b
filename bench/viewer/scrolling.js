// The cost of a frame on a large page against a small one, in alternating rounds.
import { countBlankCells, openPage, rest, serve } from "../../viewer/tests/driver.js";
import { percentile, traceFrames } from "./frames.js";
import { enter } from "./gestures.js";

const MAX_RATIO = 1.5;
const MAX_WORK_MS = 8;
/** Steps of this size spread evenly between 0 and 1, however many they are. */
const GOLDEN_RATIO = 0.618034;

async function open(browser, { recording, hash }) {
  const server = await serve(recording);
  const page = await openPage(browser);
  await page.goto(`${server.url}#/${hash}`);
  await rest(page);
  return { page, server, frames: {}, jumpsMs: [], blankCells: [] };
}

/** Goes to a place that the page has not been to, at `way` from 0 to 1, and back. */
async function jump({ page, hash, endS, jumpsMs, blankCells }, way) {
  const scroll = (share) => {
    const scroller = document.querySelector("main .scroller");
    scroller.scrollTo(scroller.scrollWidth * share, scroller.scrollHeight * share);
  };
  const visit = (next) => (location.hash = `#/${next}`);
  if (endS) {
    const elsewhere = `window=${endS * way * 0.5}s..${endS * (way * 0.5 + 0.5 ** (1 + 9 * way))}s`;
    jumpsMs.push(await rest(page, visit, hash.replace(/window=.*/, elsewhere)));
    await rest(page, visit, hash);
  } else {
    jumpsMs.push(await rest(page, scroll, way));
    blankCells.push(await countBlankCells(page));
  }
  await rest(page, scroll, 0);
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
        const box = await enter(each.page);
        (each.frames[name] ??= []).push(
          ...(await traceFrames(each.page, () => gesture(each.page, box))),
        );
        await jump(each, ((each.jumpsMs.length + 1) * GOLDEN_RATIO) % 1);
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
  console.log(
    "\n| Page | A jump is drawn in: median, worst | Blank cells at rest | Heap afterwards |",
  );
  console.log("|---|---|---|---|");
  for (const { name, page, server, jumpsMs, blankCells } of opened) {
    const jumps = [0.5, 1].map((share) => `${percentile(jumpsMs, share).toFixed(0)} ms`).join(", ");
    const blanks = blankCells.length ? blankCells.reduce((sum, count) => sum + count) : "";
    console.log(`| ${name} | ${jumps} | ${blanks} | ${await memoryOf(page)} |`);
    await page.close();
    await server.stop();
  }
}

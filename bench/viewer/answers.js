// How long the page takes to show what the user has just asked for, the first time that they ask.
import { readFileSync } from "node:fs";
import { openPage, rest, run, serve } from "../../viewer/tests/driver.js";
import { percentile } from "./frames.js";

const AIM_MS = 100;
/** Long enough for the pane to ask for its row. */
const READING_MS = 200;

function questionsFor({ module, function: name, thread, endS }) {
  const range = (from, to) => `${(endS * from).toFixed(3)}s..${(endS * to).toFixed(3)}s`;
  return {
    "Open the grid": "grid",
    "Sort by another column": "grid?sort=total_s",
    "Group by module": "grid?by=module",
    "Group by thread and function": "grid?by=thread,function",
    "Unfold by CPU": "grid?unfold=self_s:cpu",
    "Filter by module": `grid?filter=module=${module}`,
    "Filter by function": `grid?filter=function=${name}`,
    "Filter by thread": `grid?filter=thread=${thread}`,
    "Filter by a hundredth of the time": `grid?time=${range(0.5, 0.51)}`,
    "Filter by a third of the time": `grid?time=${range(0.3, 0.63)}`,
    "Top-down": "grid?view=tree",
    Waits: "grid?view=waits",
    Threads: "grid?view=threads",
    "Flame graph": "flame",
    "Flame graph of lost time": "flame?weight=lost",
    Timeline: "timeline",
    "Timeline, filtered by module": `timeline?filter=module=${module}`,
    Source: "source",
  };
}

function isReadingAhead(pid) {
  return run("ps", "-L", "-o", "comm=", "-p", pid).includes("warm-up");
}

async function timeRound(browser, recording, questions) {
  const start = performance.now();
  const server = await serve(recording);
  const page = await openPage(browser);
  await page.goto(server.url);
  await page.getByRole("heading", { level: 1 }).waitFor();
  const times = { "Start, until the summary": performance.now() - start };
  await rest(page);
  while (isReadingAhead(server.pid)) await page.waitForTimeout(50);
  times["Start, until all is read ahead"] = performance.now() - start;
  for (const [name, hash] of Object.entries(questions)) {
    times[name] = await rest(page, (next) => (location.hash = next), `#/${hash}`);
    await page.waitForTimeout(READING_MS);
    await rest(page);
  }
  const peakMb =
    /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1] / 1024;
  await page.close();
  await server.stop();
  return { times, peakMb };
}

/** Each round starts the server anew, so that no answer is remembered. Prints a table. */
export async function timeAnswers(browser, cases, rounds) {
  const results = [];
  for (const each of cases) {
    const own = [];
    for (let round = 0; round < rounds; round++)
      own.push(await timeRound(browser, each.recording, questionsFor(each)));
    results.push(own);
  }
  const median = (own, figure) => percentile(own.map(figure), 0.5).toFixed(0);
  console.log(`\n## Answers, aiming at ${AIM_MS} ms\n`);
  console.log(
    `| | ${cases.map(({ name }) => name).join(" | ")} |\n|---|${"---|".repeat(cases.length)}`,
  );
  for (const name of Object.keys(results[0][0].times))
    console.log(
      `| ${name} | ${results.map((own) => `${median(own, ({ times }) => times[name])} ms`).join(" | ")} |`,
    );
  console.log(
    `| The server's peak memory | ${results.map((own) => `${median(own, ({ peakMb }) => peakMb)} MB`).join(" | ")} |`,
  );
}

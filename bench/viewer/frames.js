// What each frame costs the page's main thread, from Chromium's own trace.

const CATEGORIES = ["disabled-by-default-devtools.timeline", "devtools.timeline"];

export function percentile(values, share) {
  return [...values].sort((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

function framesOf(events) {
  const marks = events.filter(({ name, args }) => name === "TimeStamp" && args.data.message);
  const { pid, tid } = marks[0];
  const tasks = events.filter(
    (task) => task.name === "RunTask" && task.pid === pid && task.tid === tid,
  );
  const frames = marks.slice(1).map((mark, index) => ({
    endUs: mark.ts,
    intervalMs: (mark.ts - marks[index].ts) / 1e3,
    workMs: 0,
  }));
  const renderCount =
    events.filter(({ name }) => name === "FireAnimationFrame").length - marks.length;
  if (renderCount < marks.length / 10) throw new Error("the gesture did not move the page");
  let next = 0;
  for (const { ts, tdur = 0, dur = 0 } of tasks.sort((a, b) => a.ts - b.ts)) {
    // The task that makes a mark also draws the frame, so it is that frame's last.
    while (frames[next]?.endUs < ts) next++;
    if (frames[next] && ts + dur > marks[0].ts) frames[next].workMs += tdur / 1e3;
  }
  return frames.slice(1);
}

/** The interval and the main thread's CPU time of each frame while `gesture` goes on. */
export async function traceFrames(page, gesture) {
  const browser = page.context().browser();
  await browser.startTracing(page, { categories: CATEGORIES });
  await page.evaluate(() => {
    const mark = () => {
      console.timeStamp("frame");
      window.nextMark = requestAnimationFrame(mark);
    };
    mark();
  });
  await gesture();
  await page.evaluate(() => cancelAnimationFrame(window.nextMark));
  return framesOf(JSON.parse(await browser.stopTracing()).traceEvents);
}

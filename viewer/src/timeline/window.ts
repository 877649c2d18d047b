// The stretch of time in sight: the parameter `window`, or else the filter's range, or else all.
import { parseRange, type Range, writeRange } from "../filter";
import { clamp, useRecording } from "../hooks";
import { adjust, currentRoute, type Route, useRoute } from "../route";

export const SHORTEST_NS = 10e3;
/** Around the filter's range or a state, as a share of its length. */
const SURROUNDINGS = 0.05;

export interface TimeWindow extends Range {
  length: number;
  show: (range: Range) => void;
  surround: (range: Range) => void;
  /** Keeps the time at `anchor`, a share of the width, in its place. */
  zoom: (factor: number, anchor: number) => void;
  /** By a share of the width. */
  pan: (share: number) => void;
}

function fit({ from, to }: Range, endNs: number): Range {
  const length = Math.min(Math.max(to - from, SHORTEST_NS), endNs);
  const start = clamp((from + to - length) / 2, 0, endNs - length);
  return { from: start, to: start + length };
}

function surrounded({ from, to }: Range): Range {
  return { from: from - (to - from) * SURROUNDINGS, to: to + (to - from) * SURROUNDINGS };
}

function windowOf({ params }: Route, endNs: number): Range {
  const filtered = parseRange(params.get("time"), endNs);
  const otherwise = filtered ? surrounded(filtered) : { from: 0, to: endNs };
  return fit(parseRange(params.get("window"), endNs) ?? otherwise, endNs);
}

export function useTimeWindow(): TimeWindow {
  const { end_ns: endNs } = useRecording();
  const route = useRoute();
  const rendered = windowOf(route, endNs);
  const show = (range: Range): void => {
    const fitted = fit(range, endNs);
    const isPlain = fitted.to - fitted.from >= endNs && !route.params.has("time");
    adjust({ window: isPlain ? null : writeRange(fitted) });
  };
  // Several steps may come before the next frame.
  const latest = (): Range => windowOf(currentRoute(), endNs);
  return {
    ...rendered,
    length: rendered.to - rendered.from,
    show,
    surround: (range) => show(surrounded(range)),
    zoom: (factor, anchor) => {
      const { from, to } = latest();
      const next = clamp((to - from) * factor, SHORTEST_NS, endNs);
      const start = from + anchor * (to - from - next);
      show({ from: start, to: start + next });
    },
    pan: (share) => {
      const { from, to } = latest();
      show({ from: from + share * (to - from), to: to + share * (to - from) });
    },
  };
}

// The stretch of time in sight: the parameter `window`, or else the filter's range, or else all.
import { parseRange, type Range, writeRange } from "../filter";
import { clamp, useRecording } from "../hooks";
import { adjust, useRoute } from "../route";

const SHORTEST_NS = 10e3;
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

export function useTimeWindow(): TimeWindow {
  const { end_ns: endNs } = useRecording();
  const { params } = useRoute();
  const filtered = parseRange(params.get("time"), endNs);
  const wanted =
    parseRange(params.get("window"), endNs) ??
    (filtered ? surrounded(filtered) : { from: 0, to: endNs });
  const { from, to } = fit(wanted, endNs);
  const length = to - from;
  const show = (range: Range): void => {
    const fitted = fit(range, endNs);
    adjust({ window: fitted.to - fitted.from < endNs || filtered ? writeRange(fitted) : null });
  };
  return {
    from,
    to,
    length,
    show,
    surround: (range) => show(surrounded(range)),
    zoom: (factor, anchor) => {
      const next = clamp(length * factor, SHORTEST_NS, endNs);
      const start = from + anchor * (length - next);
      show({ from: start, to: start + next });
    },
    pan: (share) => show({ from: from + share * length, to: to + share * length }),
  };
}

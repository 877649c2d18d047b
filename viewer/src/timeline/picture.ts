// What the page and the painter, which runs in a worker, say to each other.
import type { Range } from "../filter";

export const LANE_HEIGHT = 22;

export interface Lane {
  id: string;
  label: string;
  cpu_ns: number | null;
  size: number;
  is_member: boolean;
  /** Null unless it is a group. */
  is_open: boolean | null;
  captions: [fromNs: number, toNs: number, state: number, text: string][];
}

export interface Description {
  count: number;
  threads: number;
  idle_threads: number;
  revealed_lane: number | null;
  lanes: Lane[];
  /** Null if there are too many. */
  arrows: [wakeNs: number, fromLane: number, toLane: number][] | null;
}

export interface Order extends Range {
  /** Less the arguments that follow. */
  url: string;
  width: number;
  firstLane: number;
  laneCount: number;
  utilisationHeight: number;
  /** For each state, then for the critical path, as #rrggbb. */
  colours: string[];
}

/** From the top: the utilisation, the critical path, and the lanes. */
export interface Picture extends Description {
  order: Order;
  bitmap: ImageBitmap;
  /** Where events were lost, as stretches of pixels. */
  gaps: [from: number, to: number][];
}

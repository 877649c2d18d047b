import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { counted, formatNs } from "../format";
import { useRecording } from "../hooks";
import { PINNED_HEIGHT, RULER_HEIGHT, UTILISATION_HEIGHT } from "./draw";
import { type Lane, LANE_HEIGHT, type Picture } from "./picture";

export const LABEL_WIDTH = 290;

export function Labels(props: {
  picture: Picture;
  top: number;
  cursor: number | null;
  onToggle: (lane: Lane) => void;
}): JSX.Element {
  const { order, lanes } = props.picture;
  const { cpus } = useRecording();
  // A pan or a zoom brings new pictures of the same lanes.
  const items = useMemo(
    () =>
      lanes.map((lane, index) => (
        <div
          key={lane.id}
          role="treeitem"
          aria-level={lane.is_member ? 2 : 1}
          aria-expanded={lane.is_open ?? undefined}
          aria-selected={order.firstLane + index === props.cursor}
          onClick={() => lane.is_open !== null && props.onToggle(lane)}
        >
          <div class="label" title={lane.label}>
            <span class="twisty" />
            <span class="clip">{lane.label}</span>
            {lane.is_open !== null && <span class="size">{lane.size}</span>}
            <span class="muted" title="CPU time in the whole run">
              {lane.cpu_ns !== null && formatNs(lane.cpu_ns)}
            </span>
          </div>
        </div>
      )),
    [order.url, order.firstLane, lanes.length, props.cursor],
  );
  return (
    <div class="labels" style={{ width: LABEL_WIDTH }}>
      <div class="pinned" style={{ height: PINNED_HEIGHT, paddingTop: RULER_HEIGHT }}>
        <div
          class="label"
          style={{ height: UTILISATION_HEIGHT }}
          title="How many CPUs run the threads that the filter keeps"
        >
          <b class="clip">Utilisation</b>
          <span class="muted">of {counted(cpus, "CPU")}</span>
        </div>
        <div
          class="label"
          title="The chain of threads that decided the length of the run. A line under a lane marks its part."
        >
          <b class="clip">Critical path</b>
        </div>
      </div>
      <div
        role="tree"
        aria-label="Lanes"
        style={{ transform: `translateY(${order.firstLane * LANE_HEIGHT - props.top}px)` }}
      >
        {items}
      </div>
    </div>
  );
}

// Choosing the filter's range of time by dragging across a strip that shows `shown`.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { parseRange, type Range, writeRange } from "../filter";
import { formatNs } from "../format";
import { clamp, drag, useRecording } from "../hooks";
import { change, NO_ROWS, useRoute } from "../route";

/** The part of a strip that shows `shown`. */
export function spanStyle(range: Range, shown: Range): JSX.CSSProperties {
  const share = (ns: number): number =>
    clamp((ns - shown.from) / (shown.to - shown.from), 0, 1) * 100;
  return { left: `${share(range.from)}%`, width: `${share(range.to) - share(range.from)}%` };
}

export function useBrush(shown: Range): {
  range: Range | null;
  isDragged: boolean;
  start: (press: PointerEvent) => void;
} {
  const [dragged, setDragged] = useState<Range | null>(null);
  const chosen = parseRange(useRoute().params.get("time"), useRecording().end_ns);
  const start = (press: PointerEvent): void => {
    if (press.button !== 0 || !(press.currentTarget instanceof Element)) return;
    press.preventDefault();
    const { left, width } = press.currentTarget.getBoundingClientRect();
    const timeAt = (dx: number): number =>
      shown.from + clamp((press.clientX + dx - left) / width, 0, 1) * (shown.to - shown.from);
    const rangeTo = (dx: number): Range => ({
      from: timeAt(Math.min(dx, 0)),
      to: timeAt(Math.max(dx, 0)),
    });
    drag(
      press,
      (dx) => setDragged(rangeTo(dx)),
      (dx, hasMoved) => {
        setDragged(null);
        const range = rangeTo(dx);
        if (hasMoved && range.to - range.from >= 1)
          change({ time: writeRange(range), window: null, ...NO_ROWS });
      },
    );
  };
  return { range: dragged ?? chosen, isDragged: dragged !== null, start };
}

/** Pales what is outside `range`. */
export function Shade({
  range,
  shown,
  isLabelled,
}: {
  range: Range | null;
  shown: Range;
  isLabelled: boolean;
}): JSX.Element | null {
  if (!range) return null;
  return (
    <div class="shade">
      <div style={spanStyle(range, shown)}>
        {isLabelled && <span>{formatNs(range.to - range.from)}</span>}
      </div>
    </div>
  );
}

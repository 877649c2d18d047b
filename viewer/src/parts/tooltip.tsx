// A tooltip is drawn at the top of the page, since the scrollers cut off all that is inside them.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Store, useStore } from "../store";

const GAP = 14;

interface Tip {
  x: number;
  y: number;
  children: ComponentChildren;
}

const shown = new Store<Tip | null>(null);

export function Tooltip(tip: Tip): null {
  useLayoutEffect(() => {
    shown.set(tip);
    return () => shown.set(null);
  });
  return null;
}

/** Beside the pointer, on the side that has room. */
export function TooltipLayer(): JSX.Element | null {
  const tip = useStore(shown);
  if (!tip) return null;
  const { x, y } = tip;
  const across = x < innerWidth * 0.6 ? { left: x + GAP } : { right: innerWidth - x + GAP };
  const down = y < innerHeight * 0.7 ? { top: y + GAP } : { bottom: innerHeight - y + GAP };
  return (
    <div class="popup tooltip" role="tooltip" style={{ ...across, ...down }}>
      {tip.children}
    </div>
  );
}

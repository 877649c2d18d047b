// The lanes, and the pointer on them.
import type { JSX, RefObject } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { address, type Arguments, type Report } from "../api";
import { drag, useAnswer, type Viewport } from "../hooks";
import { Tooltip } from "../parts/tooltip";
import { clearedContext } from "../theme";
import { Shade, useBrush } from "./brush";
import {
  draw,
  labelOf,
  type Mark,
  PINNED_HEIGHT,
  RULER_HEIGHT,
  type Scene,
  UTILISATION_HEIGHT,
} from "./draw";
import { type Episode, EpisodeBrief } from "./episode";
import { LANE_HEIGHT, type Picture } from "./picture";
import type { TimeWindow } from "./window";

const ZOOM_PER_PIXEL = 0.003;
const PIXELS_PER_LINE = 30;
const HOVER_DELAY_MS = 70;

export interface Spot {
  id: string;
  at: number;
}

function Hover({ x, y, url }: { x: number; y: number; url: string }): JSX.Element | null {
  const { data, isStale } = useAnswer<Episode | null>(url);
  if (!data || isStale) return null;
  return (
    <Tooltip x={x} y={y}>
      <EpisodeBrief episode={data} />
    </Tooltip>
  );
}

export function Lanes(props: {
  picture: Picture;
  shown: TimeWindow;
  viewport: Viewport;
  scroller: RefObject<HTMLElement>;
  filter: Arguments;
  chosen: Scene["chosen"];
  onChoose: (spot: Spot | null) => void;
}): JSX.Element {
  const { picture, shown, viewport, chosen } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const marks = useAnswer<Report<Mark>>(address("report", { view: "marks" })).data?.rows;
  const label = useMemo(() => ["Timeline", ...(marks ?? []).map(labelOf)].join(", "), [marks]);
  const brush = useBrush(shown);
  const [hover, setHover] = useState<{ x: number; y: number; url: string } | null>(null);
  const hoverTimer = useRef<number>();
  useLayoutEffect(() => {
    const context = clearedContext(canvas.current, viewport.width, viewport.height);
    if (context) draw({ context, marks: marks ?? [], picture, shown, viewport, chosen });
  }, [
    marks,
    picture,
    shown.from,
    shown.to,
    viewport.top,
    viewport.width,
    viewport.height,
    chosen?.from,
    chosen?.lane,
  ]);

  const endHover = (): void => {
    clearTimeout(hoverTimer.current);
    setHover(null);
  };
  useEffect(() => endHover, [shown.from, shown.to, viewport.top]);

  const spotUnder = ({ offsetX, offsetY }: MouseEvent): Spot | null => {
    const lane =
      Math.floor((offsetY - PINNED_HEIGHT + viewport.top) / LANE_HEIGHT) - picture.order.firstLane;
    const id =
      offsetY >= PINNED_HEIGHT
        ? picture.lanes[lane]?.id
        : offsetY >= RULER_HEIGHT + UTILISATION_HEIGHT && "critical";
    return id
      ? { id, at: Math.round(shown.from + (offsetX / viewport.width) * shown.length) }
      : null;
  };
  const onMove = (event: MouseEvent): void => {
    endHover();
    const spot = event.buttons === 0 && spotUnder(event);
    const next = spot && {
      x: event.clientX,
      y: event.clientY,
      url: address("episode", { ...props.filter, ...spot }),
    };
    if (next) hoverTimer.current = setTimeout(() => setHover(next), HOVER_DELAY_MS);
  };
  const onPress = (press: PointerEvent): void => {
    if (press.shiftKey || press.offsetY < RULER_HEIGHT + UTILISATION_HEIGHT)
      return brush.start(press);
    if (press.button !== 0) return;
    const spot = spotUnder(press);
    const move = (dx: number, dy: number): void => {
      const movedNs = (dx / viewport.width) * shown.length;
      shown.show({ from: shown.from - movedNs, to: shown.to - movedNs });
      props.scroller.current?.scrollTo({ top: viewport.top - dy });
    };
    drag(press, move, (_, hasMoved) => hasMoved || props.onChoose(spot));
  };
  const onWheel = (event: WheelEvent): void => {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
    const sideways = event.shiftKey
      ? event.deltaX || event.deltaY
      : Math.abs(event.deltaX) > Math.abs(event.deltaY)
        ? event.deltaX
        : 0;
    if (event.ctrlKey || event.metaKey)
      shown.zoom(Math.exp(event.deltaY * scale * ZOOM_PER_PIXEL), event.offsetX / viewport.width);
    else if (sideways) shown.pan((sideways * scale) / viewport.width);
    else return;
    event.preventDefault();
  };
  return (
    <>
      <div class="plot" style={{ width: viewport.width }}>
        <canvas
          ref={canvas}
          role="img"
          aria-label={label}
          onPointerDown={onPress}
          onMouseMove={onMove}
          onMouseLeave={endHover}
          onWheel={onWheel}
        />
        <Shade range={brush.range} shown={shown} isLabelled />
      </div>
      {hover && <Hover {...hover} />}
    </>
  );
}

// The utilisation of the whole run, on every page.
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { address } from "../api";
import { filterArguments, laneKeys, parseRange } from "../filter";
import { formatNs } from "../format";
import { useRecording, useViewport } from "../hooks";
import { useRoute } from "../route";
import { clearedContext } from "../theme";
import { Shade, spanStyle, useBrush } from "./brush";
import { usePicture } from "./use_picture";

const HEIGHT = 30;

export function Overview(): JSX.Element {
  const recording = useRecording();
  const route = useRoute();
  const [strip, { width }] = useViewport();
  const canvas = useRef<HTMLCanvasElement>(null);
  const whole = { from: 0, to: recording.end_ns };
  const brush = useBrush(whole);
  const url = address("timeline", { filter: filterArguments(route, laneKeys(recording)).filter });
  // Not as wide as the strip, which gives way to each new condition.
  const { picture } = usePicture({
    url,
    ...whole,
    width: Math.min(screen.width, whole.to),
    firstLane: 0,
    laneCount: 0,
    utilisationHeight: HEIGHT,
  });
  useLayoutEffect(() => {
    const context = clearedContext(canvas.current, width, HEIGHT);
    if (!picture || !context) return;
    context.imageSmoothingEnabled = true;
    context.drawImage(picture.bitmap, 0, 0, picture.order.width, HEIGHT, 0, 0, width, HEIGHT);
  }, [picture, width]);
  const zoomed = route.page === "timeline" && parseRange(route.params.get("window"), whole.to);
  return (
    <>
      <div
        ref={strip}
        class="overview"
        title="Busy CPUs over time. Drag to filter by time."
        onPointerDown={brush.start}
      >
        <canvas ref={canvas} role="img" aria-label="Busy CPUs over time" />
        <Shade range={brush.range} shown={whole} isLabelled={brush.isDragged} />
        {zoomed && <div class="zoomed" style={spanStyle(zoomed, whole)} />}
      </div>
      <span class="muted overview-length">{formatNs(whole.to)}</span>
    </>
  );
}

import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { address, type Arguments, requestJson } from "../api";
import { filterArguments, laneKeys } from "../filter";
import { counted, formatNs } from "../format";
import {
  awaited,
  clamp,
  reveal,
  useAnswer,
  useRecording,
  useShortcuts,
  useViewport,
  type Viewport,
} from "../hooks";
import { Select, Swatch, Switch } from "../parts/controls";
import { Empty, Failure, FilterNotes } from "../parts/messages";
import { adjust, change, currentRoute, toggle, useRoute } from "../route";
import { PINNED_HEIGHT, UTILISATION_HEIGHT } from "./draw";
import { type Episode, EpisodePane } from "./episode";
import { LABEL_WIDTH, Labels } from "./labels";
import { Lanes, type Spot } from "./lanes";
import { type Lane, LANE_HEIGHT, type Order, type Picture } from "./picture";
import { usePicture } from "./use_picture";
import { SHORTEST_NS, type TimeWindow, useTimeWindow } from "./window";
import "./timeline.css";

const SORTS = [
  { value: "cpu", label: "CPU time" },
  { value: "start", label: "start" },
  { value: "name", label: "name" },
];
/** A picture reaches beyond the window, so that a pan or a scroll has something to show at once. */
const MARGIN_SHARE = 0.15;
const MARGIN_LANES = 6;
const KEY_ZOOM = 1.5;
const KEY_PAN = 0.15;

function orderOf(
  url: string,
  shown: TimeWindow,
  viewport: Viewport,
  endNs: number,
): Omit<Order, "colours"> | null {
  if (viewport.width <= 0 || endNs < SHORTEST_NS) return null;
  const pixelNs = shown.length / viewport.width;
  const margin = Math.round(viewport.width * MARGIN_SHARE);
  const before = Math.min(margin, Math.floor(shown.from / pixelNs));
  const after = clamp(Math.floor((endNs - shown.to) / pixelNs), 0, margin);
  const firstLane =
    Math.max(Math.floor(viewport.top / LANE_HEIGHT / MARGIN_LANES) - 1, 0) * MARGIN_LANES;
  return {
    url,
    from: Math.round(shown.from - before * pixelNs),
    to: Math.round(shown.to + after * pixelNs),
    width: viewport.width + before + after,
    firstLane,
    laneCount:
      Math.ceil(Math.max(viewport.height - PINNED_HEIGHT, 0) / LANE_HEIGHT) + 3 * MARGIN_LANES,
    utilisationHeight: UTILISATION_HEIGHT,
  };
}

function Toolbar({ picture, shown }: { picture?: Picture; shown: TimeWindow }): JSX.Element {
  const sort = useRoute().params.get("sort") ?? "cpu";
  return (
    <div class="toolbar">
      <Select
        label="Sort by"
        choices={SORTS}
        value={sort}
        onChoose={(value) => change({ sort: value })}
      />
      <Switch name="flat" help="List threads without their pools">
        No pools
      </Switch>
      <Switch name="hide_idle" help="Hide the threads that only wait, at no cost">
        Hide {picture?.idle_threads || ""} idle
      </Switch>
      <span class="spacer" />
      <span class="muted">{formatNs(shown.length)} in view</span>
      <div class="buttons">
        <button class="button" aria-label="Zoom out" title="s" onClick={() => shown.zoom(2, 0.5)}>
          −
        </button>
        <button
          class="button"
          aria-label="Zoom in"
          title="w, or Ctrl and the wheel"
          onClick={() => shown.zoom(0.5, 0.5)}
        >
          +
        </button>
        <button class="button" title="0" onClick={() => shown.zoom(Infinity, 0.5)}>
          Whole run
        </button>
      </div>
    </div>
  );
}

function Status({ picture }: { picture?: Picture }): JSX.Element {
  return (
    <footer class="status">
      {picture && <span>{counted(picture.threads, "thread")}</span>}
      <span class="clip">{picture?.arrows === null && "Zoom in for wakes"}</span>
      <span class="spacer" />
      {useRecording().states.map(({ name, help }) => (
        <span title={help}>
          {name === "lock" && <span class="legend-title">waiting for</span>}
          <Swatch sort="state" name={name} />
          {name}
        </span>
      ))}
      <span title="The chain of threads that decided the length of the run">
        <span class="swatch critical" />
        critical path
      </span>
    </footer>
  );
}

/** The parameters that choose whatever is at `spot`. A lane of several threads gives one of them. */
async function choiceAt(filter: Arguments, spot: Spot | null): Promise<Arguments> {
  const episode =
    spot &&
    (await awaited(requestJson<Episode | null>(address("episode", { ...filter, ...spot }))).catch(
      () => null,
    ));
  return { thread: episode?.thread, at: episode && spot?.at };
}

export function TimelinePage(): JSX.Element {
  const recording = useRecording();
  const route = useRoute();
  const { params } = route;
  const shown = useTimeWindow();
  const [scroller, outer] = useViewport();
  const viewport = { ...outer, width: outer.width - LABEL_WIDTH };
  const filter = { filter: filterArguments(route, laneKeys(recording)).filter };
  const [thread, at] = [params.get("thread"), Number(params.get("at"))];
  const toggled = params.getAll("groups");
  const url = address("timeline", {
    ...filter,
    toggled,
    reveal: thread,
    sort: params.get("sort"),
    flat: params.get("flat"),
    hide_idle: params.get("hide_idle"),
  });
  const { picture, error } = usePicture(orderOf(url, shown, viewport, recording.end_ns));
  const episode = useAnswer<Episode | null>(
    thread && address("episode", { id: `t${thread}`, at }),
  ).data;

  // The keyboard's lane, which is the chosen thread's unless it has moved on to a group.
  const [cursor, setCursor] = useState<number | null>(null);
  const chosenLane = picture?.order.url === url ? picture.revealed_lane : undefined;
  useLayoutEffect(() => {
    if (chosenLane !== undefined && thread) setCursor(chosenLane);
  }, [chosenLane]);
  useLayoutEffect(() => {
    if (cursor !== null) reveal(scroller.current, cursor * LANE_HEIGHT, LANE_HEIGHT, PINNED_HEIGHT);
  }, [cursor]);

  const laneAt = (index: number | null): Lane | undefined =>
    index === null ? undefined : picture?.lanes[index - picture.order.firstLane];
  const choose = (spot: Spot | null): void => void choiceAt(filter, spot).then(adjust);
  const keepInSight = (ns: number): void => {
    if (ns < shown.from || ns >= shown.to) shown.pan((ns - shown.from) / shown.length - 0.5);
  };
  const stepTo = (ns: number): void => {
    keepInSight(ns);
    void choiceAt({}, { id: `t${thread}`, at: Math.max(ns, 0) }).then(
      (choice) => choice.thread && adjust(choice),
    );
  };
  const stepLane = (offset: number) => () => {
    const next = clamp(
      cursor === null ? Math.ceil(viewport.top / LANE_HEIGHT) : cursor + offset,
      0,
      (picture?.count ?? 1) - 1,
    );
    const id = laneAt(next)?.id;
    setCursor(next);
    choose(
      id?.startsWith("t")
        ? { id, at: thread ? at : Math.round(shown.from + shown.length / 2) }
        : null,
    );
  };
  const jump = (): void => {
    if (!episode?.waker) return;
    change({ thread: episode.waker, at: Math.max(episode.end_ns - 1, 0) });
    keepInSight(episode.end_ns);
  };
  const flip = (lane?: Lane): void => {
    if (typeof lane?.is_open === "boolean")
      adjust({ groups: toggle(currentRoute().params.getAll("groups"), lane.id) });
  };
  const anchor =
    thread && at >= shown.from && at < shown.to ? (at - shown.from) / shown.length : 0.5;
  const zoom = (factor: number) => () => shown.zoom(factor, anchor);
  useShortcuts({
    w: zoom(1 / KEY_ZOOM),
    "+": zoom(1 / KEY_ZOOM),
    s: zoom(KEY_ZOOM),
    "-": zoom(KEY_ZOOM),
    0: zoom(Infinity),
    a: () => shown.pan(-KEY_PAN),
    d: () => shown.pan(KEY_PAN),
    ArrowLeft: () => (episode ? stepTo(episode.begin_ns - 1) : shown.pan(-KEY_PAN)),
    ArrowRight: () => (episode ? stepTo(episode.end_ns) : shown.pan(KEY_PAN)),
    ArrowUp: stepLane(-1),
    ArrowDown: stepLane(1),
    Enter: () => flip(laneAt(cursor)),
    Escape: () => choose(null),
    j: jump,
  });

  const status = useMemo(() => <Status picture={picture} />, [picture?.threads, !picture?.arrows]);
  const isChosenShown =
    episode && typeof chosenLane === "number" && String(episode.thread) === thread;
  const chosen = isChosenShown
    ? { from: episode.begin_ns, to: episode.end_ns, lane: chosenLane }
    : null;
  return (
    <>
      <Toolbar picture={picture} shown={shown} />
      {!error && <FilterNotes keys={laneKeys(recording)} />}
      <div class="split">
        <div class="stacked">
          {error && <Failure message={error} />}
          {recording.end_ns < SHORTEST_NS && <Empty title="The recording is too short to draw" />}
          {picture?.threads === 0 && <Empty title="No thread matches the filter" />}
          <div ref={scroller} class="scroller timeline" tabIndex={0}>
            <div
              style={{
                height: PINNED_HEIGHT + (picture?.count ?? 0) * LANE_HEIGHT,
                minHeight: "100%",
              }}
            >
              <div class="window" style={{ height: viewport.height }}>
                {picture && (
                  <Labels picture={picture} top={viewport.top} cursor={cursor} onToggle={flip} />
                )}
                {picture && viewport.width > 0 && (
                  <Lanes
                    {...{ picture, shown, viewport, scroller, filter, chosen }}
                    onChoose={choose}
                  />
                )}
              </div>
            </div>
          </div>
        </div>
        {episode && (
          <EpisodePane
            episode={episode}
            onJump={jump}
            onZoom={() => shown.surround({ from: episode.begin_ns, to: episode.end_ns })}
            onClose={() => choose(null)}
          />
        )}
      </div>
      {status}
    </>
  );
}

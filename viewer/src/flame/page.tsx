import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { address } from "../api";
import { filterArguments, filterKeys } from "../filter";
import { formatNs, formatShare } from "../format";
import { reveal, useAnswer, useRecording, useShortcuts, useViewport } from "../hooks";
import { Search, Segments, Select, Switch } from "../parts/controls";
import { Empty, Failure, FilterNotes } from "../parts/messages";
import { callersLink, sourceLink } from "../parts/stack";
import { Tooltip } from "../parts/tooltip";
import { adjust, change, go, linkHere, useRoute } from "../route";
import { useStore } from "../store";
import { clearedContext, isDark } from "../theme";
import { type Box, BOX_HEIGHT, boxAt, type Cut, draw, layOut, parentOf, zoomOf } from "./graph";

const WEIGHTS = [
  { value: "cpu", label: "CPU time", help: "Time on a CPU" },
  { value: "wait", label: "Wait time", help: "Time blocked, whether or not it cost anything" },
  {
    value: "lost",
    label: "Lost time",
    help: "Core time that did no useful work, by cause and by the code to blame",
  },
];
const BOX_KEYS = ["function", "line", "file", "module"].map((value) => ({ value, label: value }));
const SPLIT_KEYS = ["", "pool", "thread", "process"].map((value) => ({
  value,
  label: value || "–",
}));
const LEGEND = {
  user: "your code",
  system: "system libraries",
  kernel: "kernel",
  object: "waited for",
};

function describe(box: Box, cut: Cut): string {
  const own = box.selfNs ? `, ${formatNs(box.selfNs)} of it here` : "";
  return `${formatNs(box.totalNs)}, ${formatShare(box.totalNs / cut.whole_ns)} of all${own}`;
}

function Status({ box, cut }: { box?: Box; cut: Cut }): JSX.Element {
  return (
    <footer class="status">
      {box && (
        <>
          <b class="clip mono" role="status">
            {box.label.text}
          </b>
          <span>{describe(box, cut)}</span>
        </>
      )}
      {box?.label.function && (
        <>
          <a href={sourceLink(box.label)}>Source</a>
          <a href={callersLink(box.label)}>Callers</a>
        </>
      )}
      <span class="spacer" />
      {Object.entries(LEGEND)
        .filter(([sort]) => cut.labels.some((label) => label.sort === sort))
        .map(([sort, name]) => (
          <span>
            <span class="swatch" style={{ background: `var(--flame-${sort})` }} />
            {name}
          </span>
        ))}
    </footer>
  );
}

function Graph({ cut, isSearched }: { cut: Cut; isSearched: boolean }): JSX.Element {
  const [scroller, viewport] = useViewport();
  const canvas = useRef<HTMLCanvasElement>(null);
  const rows = useMemo(() => layOut(cut), [cut]);
  const root = rows[cut.root_depth]?.[0];
  const [chosen, choose] = useState<Box | undefined>(undefined);
  const [pointer, setPointer] = useState<{ x: number; y: number; box: Box } | null>(null);
  const selected = chosen && rows[chosen.row]?.includes(chosen) ? chosen : root;
  const dark = useStore(isDark);
  useLayoutEffect(() => {
    const context = clearedContext(canvas.current, viewport.width, viewport.height);
    if (context) draw(context, rows, viewport, { rootRow: cut.root_depth, isSearched, selected });
  }, [rows, viewport, selected, dark]);
  useLayoutEffect(
    () => reveal(scroller.current, (selected?.row ?? 0) * BOX_HEIGHT, BOX_HEIGHT),
    [selected],
  );
  useLayoutEffect(() => setPointer(null), [rows]);

  const zoom = (box?: Box): void => box && change({ zoom: zoomOf(rows, box) });
  const step = (find: (box: Box) => Box | undefined) => () =>
    choose((selected && find(selected)) ?? selected);
  const beside = (offset: number) =>
    step((box) => rows[box.row]?.[(rows[box.row]?.indexOf(box) ?? 0) + offset]);
  useShortcuts({
    ArrowUp: step((box) => parentOf(rows, box)),
    ArrowDown: step((box) => boxAt(rows, box.row + 1, box.x + Number.EPSILON)),
    ArrowLeft: beside(-1),
    ArrowRight: beside(1),
    Enter: () => zoom(selected),
    Escape: () => zoom(root && parentOf(rows, root)),
    s: () => selected?.label.function && go(sourceLink(selected.label)),
    c: () => selected?.label.function && go(callersLink(selected.label)),
  });
  const boxUnder = ({ offsetX, offsetY }: MouseEvent): Box | undefined =>
    boxAt(rows, Math.floor((offsetY + viewport.top) / BOX_HEIGHT), offsetX / viewport.width);
  const point = (event: MouseEvent): void => {
    const box = boxUnder(event);
    setPointer(box ? { x: event.clientX, y: event.clientY, box } : null);
  };
  return (
    <>
      <div
        ref={scroller}
        class="scroller"
        tabIndex={0}
        style={{ background: "var(--surface)", cursor: pointer ? "pointer" : "" }}
      >
        <div style={{ height: rows.length * BOX_HEIGHT, minHeight: "100%" }}>
          <div class="window" style={{ height: viewport.height }}>
            <canvas
              ref={canvas}
              role="img"
              aria-label="Flame graph"
              onMouseMove={point}
              onMouseLeave={() => setPointer(null)}
              onClick={(event) => zoom(boxUnder(event))}
            />
          </div>
        </div>
      </div>
      {pointer && (
        <Tooltip x={pointer.x} y={pointer.y}>
          <b class="mono">{pointer.box.label.text}</b>{" "}
          <span class="muted">{pointer.box.label.module}</span>
          <p>{describe(pointer.box, cut)}</p>
        </Tooltip>
      )}
      <Status box={selected} cut={cut} />
    </>
  );
}

export function FlamePage(): JSX.Element {
  const route = useRoute();
  const { params } = route;
  const [weight, boxKey, splitKey] = [
    params.get("weight") ?? "cpu",
    params.get("by") ?? "function",
    params.get("split") ?? "",
  ];
  const keys = filterKeys(useRecording(), "tree");
  const search = params.get("search");
  const { data: cut, error } = useAnswer<Cut>(
    address("flame", {
      ...filterArguments(route, keys),
      by: splitKey ? `${splitKey},${boxKey}` : boxKey,
      weight,
      search,
      inverted: params.get("inverted"),
      zoom: params.get("zoom"),
    }),
  );
  // Other pages link to a cause by its name.
  useLayoutEffect(() => {
    const cause = params.get("cause");
    const label = cut?.labels.find(({ sort, text }) => sort === "cause" && text === cause);
    if (cut && cause) adjust({ cause: null, zoom: label?.id.toString(36) });
  }, [cut]);
  return (
    <>
      <div class="toolbar">
        <Segments
          label="Weight"
          choices={WEIGHTS}
          value={weight}
          hrefOf={(value) => linkHere({ weight: value, zoom: null })}
        />
        <Switch name="inverted" help="Begin with the innermost frames" also={{ zoom: null }}>
          Inverted
        </Switch>
        <Select
          label="A box is a"
          choices={BOX_KEYS}
          value={boxKey}
          onChoose={(by) => change({ by, zoom: null })}
        />
        <Select
          label="Split by"
          choices={SPLIT_KEYS}
          value={splitKey}
          onChoose={(split) => change({ split, zoom: null })}
        />
        <span class="spacer" />
        {search && cut && cut.root_ns > 0 && (
          <span role="status">
            {cut.matched_ns
              ? `Matches ${formatNs(cut.matched_ns)}, ${formatShare(cut.matched_ns / cut.root_ns)}`
              : "No match"}
          </span>
        )}
        <Search label="Search" />
      </div>
      {!error && <FilterNotes keys={keys} />}
      <div class="stacked">
        {error && <Failure message={error} />}
        {cut?.whole_ns === 0 && <Empty title="There is no such time here" />}
        {cut && cut.whole_ns > 0 && <Graph cut={cut} isSearched={Boolean(search)} />}
      </div>
    </>
  );
}

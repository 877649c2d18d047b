// The 64 bytes of a cache line, with a lane for each thread that uses them.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { counted, formatCount } from "../format";
import { range, useViewport } from "../hooks";
import {
  type Block,
  commonBytes,
  type Extent,
  foldLanes,
  type Lane,
  lanesOf,
  placeBlocks,
  type Use,
} from "./lanes";
import { type Access, formatExtent, LINE_BYTES } from "./report";

const WORD_BYTES = 8;
const FOLDED_LANES = 8;
/** Enough for a thread on each byte. */
const UNFOLDED_LANES = LINE_BYTES;
const LISTED_THREADS = 12;

function percent(bytes: number): string {
  return `${(100 * bytes) / LINE_BYTES}%`;
}

function over({ from, to }: Extent): JSX.CSSProperties {
  return { left: percent(from), width: percent(to - from) };
}

function nameBytes(extents: Extent[]): string {
  const count = extents.reduce((sum, { from, to }) => sum + to - from, 0);
  const list = extents.map(({ from, to }) => formatExtent(from, to)).join(", ");
  return `${count === 1 ? "byte" : "bytes"} ${list}`;
}

function describeUse(use: Use): string {
  return `${use.write ? "writes" : "reads"} ${nameBytes([use])}${use.field ? `: ${use.field}` : ""}`;
}

function BlockAndName({ block }: { block: Block }): JSX.Element {
  const { from, to, write, field, side, nameWidth, track } = block;
  const name =
    side === "after" ? { from: to, to: to + nameWidth } : { from: from - nameWidth, to: from };
  return (
    <>
      <span
        class={write ? "block written" : "block"}
        style={{ ...over(block), "--track": track }}
        title={describeUse(block)}
      >
        <b>{write ? "W" : "R"}</b>
        {side === "inside" && <span class="clip">{field}</span>}
      </span>
      {(side === "after" || side === "before") && (
        <span class={`name clip ${side}`} style={{ ...over(name), "--track": track }}>
          {field}
        </span>
      )}
    </>
  );
}

function LaneRow({ lane, width }: { lane: Lane; width: number }): JSX.Element {
  const { threads, isMixed } = lane;
  const blocks = placeBlocks(lane, width);
  const others = formatCount(threads.length - 1);
  const listed = threads.slice(0, LISTED_THREADS).join("\n");
  return (
    <li>
      <span class="threads" title={threads.length > LISTED_THREADS ? `${listed}\n…` : listed}>
        {isMixed ? (
          <i>{counted(threads.length, "other thread")}</i>
        ) : (
          <span class="clip">{threads[0]}</span>
        )}
        {!isMixed && threads.length > 1 && <i>and {others} alike</i>}
      </span>
      <div
        class="bytes"
        role="img"
        aria-label={lane.uses.map(describeUse).join("; ")}
        style={{ "--tracks": 1 + Math.max(0, ...blocks.map(({ track }) => track)) }}
      >
        {blocks.map((block) => (
          <BlockAndName block={block} />
        ))}
      </div>
    </li>
  );
}

function Legend({ common, isShared }: { common: Use[]; isShared: boolean }): JSX.Element {
  const written = common.filter(({ write }) => write);
  const read = common.filter(({ write }) => !write);
  return (
    <figcaption class="legend">
      <span>
        <b class="block written">W</b> written
      </span>
      <span>
        <b class="block">R</b> only read
      </span>
      {written.length > 0 && (
        <span>
          <span class="common written" /> several threads use {nameBytes(written)}, with writes
        </span>
      )}
      {read.length > 0 && (
        <span>
          <span class="common" /> several threads read {nameBytes(read)}
        </span>
      )}
      {isShared && common.length === 0 && <span>No byte was seen in use by two threads.</span>}
    </figcaption>
  );
}

export function CacheLine(props: { accesses: Access[]; isUnfolded: boolean }): JSX.Element {
  const [ruler, { width }] = useViewport();
  const lanes = useMemo(() => lanesOf(props.accesses), [props.accesses]);
  const common = useMemo(() => commonBytes(lanes), [lanes]);
  return (
    <figure class="cache-line">
      <div class="drawing">
        <div class="ruler" ref={ruler} aria-hidden>
          {range(0, LINE_BYTES / WORD_BYTES).map((word) => (
            <span>{word ? word * WORD_BYTES : "byte 0"}</span>
          ))}
        </div>
        <div class="backdrop" aria-hidden>
          {common.map((use) => (
            <span class={use.write ? "common written" : "common"} style={over(use)} />
          ))}
        </div>
        <ul aria-label="Bytes by thread">
          {foldLanes(lanes, props.isUnfolded ? UNFOLDED_LANES : FOLDED_LANES).map((lane) => (
            <LaneRow lane={lane} width={width || innerWidth} />
          ))}
        </ul>
      </div>
      <Legend common={common} isShared={lanes.length > 1} />
    </figure>
  );
}

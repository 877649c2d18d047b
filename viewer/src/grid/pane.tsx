// What is behind the selected row: its stacks, and its cells with their meanings.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Cell, Frame, Place, Row, Wait } from "../api";
import { keyOf, laneKeys, narrowed } from "../filter";
import { briefName, counted, formatCell, formatSeconds, formatShare, sentenceOf } from "../format";
import { type Answer, useRecording } from "../hooks";
import { AccessList } from "../memory/accesses";
import type { Spot } from "../memory/report";
import { Sentence } from "../parts/messages";
import { callersLink, fileAndLine, PANE_ROOM, sourceLink, Stack, Waker } from "../parts/stack";
import { link, linkHere, NO_ROWS, useRoute } from "../route";
import { infoOf } from "./layout";

interface RowStacks {
  count: number;
  heaviest: { time_s: number; share: number; frames: Frame[]; wait: Wait | null }[];
}

export interface RowDetails {
  name: Cell;
  cells: Row;
  filters: string[];
  cpu: RowStacks;
  waits: RowStacks;
  is_wait: boolean;
}

export function placeOf(details?: RowDetails): Place | null {
  const place = details?.cells as Place | undefined;
  return place?.function ? place : null;
}

function spotOf({ cells }: RowDetails): Spot | null {
  return cells.accesses ? (cells as unknown as Spot) : null;
}

/** What tells each stack from those above it: the first of the user's frames that differs. */
function originsOf({ heaviest }: RowStacks, own?: string | null): string[] {
  const paths = heaviest.map(({ frames }) => {
    const others = frames.filter((frame) => frame.function !== own);
    const users = others.filter(({ is_users }) => is_users);
    const telling = [users, others, frames].find(({ length }) => length > 0) ?? [];
    return telling.map((frame) => `${briefName(frame.function, PANE_ROOM)} ${fileAndLine(frame)}`);
  });
  return paths.map((path, index) => {
    const depthFrom = (other: string[]): number => path.findIndex((step, at) => step !== other[at]);
    const depth = Math.max(0, ...paths.slice(0, index).map(depthFrom));
    return `${depth > 0 ? "… ← " : ""}${path[depth] ?? "unknown"}`;
  });
}

/** Its frames are rendered only while it is open, since there may be hundreds. */
function FoldedStack(props: {
  stack: RowStacks["heaviest"][number];
  origin?: string;
  beginsOpen: boolean;
}): JSX.Element {
  const { time_s, share, frames, wait } = props.stack;
  const [flipped, setFlipped] = useState<object | null>(null);
  const isOpen = props.beginsOpen !== (flipped === props.stack);
  const flip = (event: Event): void => {
    event.preventDefault();
    setFlipped(flipped === props.stack ? null : props.stack);
  };
  return (
    <details open={isOpen}>
      <summary style={{ backgroundSize: `${100 * share}% 100%` }} onClick={flip}>
        <span class="clip mono">{props.origin}</span>
        <span>{formatSeconds(time_s)}</span>
        <span class="muted">{formatShare(share)}</span>
      </summary>
      {isOpen && <Stack frames={frames} />}
      {isOpen && wait && <Waker wait={wait} />}
    </details>
  );
}

function Stacks(props: {
  title: string;
  stacks: RowStacks;
  own?: string | null;
  isFirst: boolean;
}): JSX.Element | null {
  const { count, heaviest } = props.stacks;
  if (count === 0) return null;
  const origins = originsOf(props.stacks, props.own);
  return (
    <section aria-label={props.title}>
      <h3>
        {props.title}: {count > heaviest.length && `the heaviest ${heaviest.length} of `}
        {counted(count, "stack")}
      </h3>
      {heaviest.map((stack, index) => (
        <FoldedStack
          stack={stack}
          origin={origins[index]}
          beginsOpen={props.isFirst && index === 0}
        />
      ))}
    </section>
  );
}

function Cells({ cells }: { cells: Row }): JSX.Element {
  const recording = useRecording();
  const shown = Object.entries(cells).filter(
    ([name, cell]) => cell !== null && name !== "stack" && infoOf(recording, name).unit !== "table",
  );
  return (
    <section>
      <h3>All columns</h3>
      <dl class="facts">
        {shown.map(([name, cell]) => {
          const { unit, help } = infoOf(recording, name);
          return (
            <>
              <dt title={help}>{name}</dt>
              <dd>{formatCell(cell, unit === "file" ? "text" : unit)}</dd>
            </>
          );
        })}
      </dl>
    </section>
  );
}

function Contents({ details }: { details: RowDetails }): JSX.Element {
  const own = details.is_wait ? null : placeOf(details)?.function;
  const spot = spotOf(details);
  const waitsFirst = details.is_wait || details.cpu.count === 0;
  const cpu = <Stacks title="CPU time" stacks={details.cpu} own={own} isFirst={!waitsFirst} />;
  const waits = <Stacks title="Waiting" stacks={details.waits} own={own} isFirst={waitsFirst} />;
  return (
    <>
      {waitsFirst ? [waits, cpu] : [cpu, waits]}
      {spot && <AccessList spot={spot} />}
      <Cells cells={details.cells} />
    </>
  );
}

function Details({ details }: { details: RowDetails }): JSX.Element {
  const route = useRoute();
  const place = placeOf(details);
  const spot = spotOf(details);
  const filter = narrowed(route, details.filters);
  const keys = laneKeys(useRecording());
  const hasLanes = details.filters.every((condition) => keys.includes(keyOf(condition)));
  // Each arrow key changes the route, and none of this.
  const contents = useMemo(() => <Contents details={details} />, [details]);
  return (
    <>
      <h2 class="mono">{formatCell(details.name, "text")}</h2>
      <div class="buttons">
        {place && (
          <>
            <a class="button" href={sourceLink(place)}>
              Source
            </a>
            <a class="button" href={callersLink(place)}>
              Callers
            </a>
          </>
        )}
        {spot && (
          <a
            class="button"
            href={link("memory", {
              view: route.params.get("view"),
              by: route.params.get("by"),
              search: spot.object,
            })}
          >
            Memory
          </a>
        )}
        {details.filters.length > 0 && (
          <a class="button" href={linkHere({ filter, ...NO_ROWS })}>
            Filter to this
          </a>
        )}
        {details.filters.length > 0 && hasLanes && !details.is_wait && (
          <a class="button" href={link("timeline", { filter })}>
            Timeline
          </a>
        )}
      </div>
      {contents}
    </>
  );
}

export function RowPane({ data: details, error }: Answer<RowDetails>): JSX.Element {
  return (
    <aside class="pane row-pane" aria-label="Selected row">
      {details && <Details details={details} />}
      {error && (
        <p role="alert">
          <Sentence text={sentenceOf(error)} />
        </p>
      )}
    </aside>
  );
}

import type { JSX } from "preact";
import { briefName, counted, formatCell, formatSeconds } from "../format";
import { fileAndLine, sourceLink } from "../parts/stack";
import { link } from "../route";
import type { Hotspot, Summary } from "./report";

const NAME_ROOM = 50;
const OBJECT_ROOM = 42;

export function Hotspots({ rows }: { rows: Hotspot[] }): JSX.Element {
  const hottest = rows[0]?.self_s ?? 0;
  return (
    <section class="card" aria-label="Hottest code">
      <header>
        <h2>Hottest code</h2>
        <a href={link("grid")}>All functions</a>
      </header>
      {rows.length === 0 && <p class="muted">No CPU time was sampled here.</p>}
      <ol class="ranking">
        {rows.map((row) => (
          <li>
            <span class="figure">{formatSeconds(row.self_s)}</span>
            <span
              class="figure barred"
              style={{ backgroundSize: `${(100 * row.self_s) / hottest}% 100%` }}
            >
              {formatCell(row.self_share, "share")}
            </span>
            <a class="clip mono" href={sourceLink(row)} title={row.function}>
              {briefName(row.function, NAME_ROOM)}
            </a>
            <span class="clip muted">{row.module}</span>
          </li>
        ))}
      </ol>
    </section>
  );
}

export function Waits({ summary }: { summary: Summary }): JSX.Element {
  return (
    <section class="card" aria-label="Costliest waits">
      <header>
        <h2>Costliest waits</h2>
        <a href={link("grid", { view: "waits" })}>All waits</a>
      </header>
      {summary.waits.length === 0 && (
        <p class="muted">
          {summary.wait_s === null ? "Waits were not measured." : "No thread waited here."}
        </p>
      )}
      <ol class="waits">
        {summary.waits.map((row) => (
          <li>
            <a
              class="clip mono"
              href={link("grid", { view: "waits", search: row.object })}
              title={row.object}
            >
              {briefName(row.object, OBJECT_ROOM)}
            </a>
            <span>{formatSeconds(row.lost_s)} lost</span>
            <span class="clip muted">
              {row.kind}
              {row.function !== null && ` at ${fileAndLine(row) || row.function}`}
            </span>
            <span class="muted">{formatSeconds(row.wait_s)} waited</span>
          </li>
        ))}
      </ol>
      {Boolean(summary.idle_threads) && summary.waits.length > 0 && (
        <p class="muted">
          {counted(summary.idle_threads ?? 0, "idle thread")} waited{" "}
          {formatSeconds(summary.idle_wait_s)} at no cost.
        </p>
      )}
    </section>
  );
}

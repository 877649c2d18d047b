import type { JSX } from "preact";
import { counted, formatSeconds, formatShare } from "../format";
import { Swatch } from "../parts/controls";
import { link } from "../route";
import { colourName } from "../theme";
import type { BusyLevel, Cause } from "./report";

/** A smaller cause is in the bar, but not in its legend. */
const LISTED_SHARE = 0.005;
const AXIS_LABELS = 9;
const LAST_CAUSES = ["no_work", "unknown"];
const CAUSE_NAMES: Record<string, string> = { effective: "useful", io: "I/O" };

/** The causes whose times are upper bounds, each with the view that lists its memory. */
export const STALL_VIEWS: Record<string, string> = {
  false_sharing: "sharing",
  true_sharing: "sharing",
  memory_stall: "memory",
};

function boundOf({ cause }: Cause): string {
  return cause in STALL_VIEWS ? "up to " : "";
}

export function nameOfCause(cause: string): string {
  return CAUSE_NAMES[cause] ?? cause.replaceAll("_", " ");
}

function rankOf({ cause }: Cause): number {
  return cause === "effective" ? -2 : LAST_CAUSES.indexOf(cause);
}

function linkOf({ cause }: Cause): string {
  if (LAST_CAUSES.includes(cause)) return link("timeline");
  return link("flame", cause === "effective" ? {} : { weight: "lost", cause });
}

/** As in the text summary, CPUs that the program has no threads for are left out. */
export function CoreTime({ causes }: { causes: Cause[] }): JSX.Element {
  const unused = causes.find(({ cause }) => cause === "unused")?.share ?? 0;
  const shown = causes
    .filter(({ cause, share }) => share > 0 && cause !== "unused")
    .map((cause) => ({ ...cause, share: cause.share / (1 - unused) }))
    .sort((a, b) => rankOf(a) - rankOf(b));
  return (
    <section class="core-time" aria-label="Core time">
      <div class="bar" aria-hidden>
        {shown.map((cause) => (
          <a
            href={linkOf(cause)}
            tabIndex={-1}
            title={`${nameOfCause(cause.cause)}: ${boundOf(cause)}${formatSeconds(cause.seconds)} of core time`}
            style={{
              flexGrow: cause.share * 1000,
              background: `var(--${colourName("cause", cause.cause)})`,
            }}
          />
        ))}
      </div>
      <ul class="legend">
        {shown
          .filter(({ share }) => share >= LISTED_SHARE)
          .map((cause) => (
            <li>
              <a href={linkOf(cause)}>
                <Swatch sort="cause" name={cause.cause} />
                {nameOfCause(cause.cause)} {boundOf(cause)}
                <b>{formatShare(cause.share)}</b>
              </a>
            </li>
          ))}
        {unused >= LISTED_SHARE && <li>of the CPUs that it has threads for</li>}
      </ul>
    </section>
  );
}

export function Concurrency({ levels }: { levels: BusyLevel[] }): JSX.Element {
  const sorted = levels.toSorted((a, b) => (a.cpus_busy ?? Infinity) - (b.cpus_busy ?? Infinity));
  const tallest = sorted.reduce((most, { share }) => Math.max(most, share), 0);
  const labelStep = 2 ** Math.ceil(Math.log2(Math.max(sorted.length / AXIS_LABELS, 1)));
  const describe = ({ cpus_busy: busy, seconds, share }: BusyLevel): string =>
    `${busy === null ? "unknown" : counted(busy, "CPU")}: ${formatSeconds(seconds)}, ${formatShare(share)}`;
  return (
    <section class="card" aria-label="Concurrency">
      <header>
        <h2>Time by busy CPUs</h2>
        <a href={link("timeline")}>Timeline</a>
      </header>
      <ol class="histogram">
        {sorted.map((level, index) => (
          <li title={describe(level)} aria-label={describe(level)}>
            {labelStep === 1 && <span class="value">{formatShare(level.share)}</span>}
            <div
              style={{
                height: `${(level.share / tallest) * 84}%`,
                background: `var(--${colourName("cause", level.class)})`,
              }}
            />
            {(index % labelStep === 0 || level.cpus_busy === null) && (
              <span class="label">{level.cpus_busy ?? "?"}</span>
            )}
          </li>
        ))}
      </ol>
      <ul class="legend">
        {[...new Set(sorted.map((level) => level.class))].map((name) => (
          <li>
            <Swatch sort="cause" name={name} />
            {name}
          </li>
        ))}
      </ul>
    </section>
  );
}

// Who uses some memory and from where: as a table for a card, and as a list for the grid's pane.
import type { JSX } from "preact";
import type { Place } from "../api";
import { briefName, counted, formatSeconds, NOT_MEASURED } from "../format";
import { fileAndLine, PANE_ROOM, sourceLink } from "../parts/stack";
import { type Access, formatExtent, type Spot } from "./report";

export const FOLDED_ACCESSES = 6;
/** A browser lays out this many rows without a pause. */
export const UNFOLDED_ACCESSES = 1000;
const LISTED_ACCESSES = 12;
const TABLE_ROOM = 40;

/**
 * At most `limit`, in their order. Each line of source gets its turn before any gets a second: a
 * writer that never stalls comes last, but is the other half of the story.
 */
function choose(accesses: Access[], limit: number): Access[] {
  const firsts = new Map<string, Access>();
  for (const access of accesses) {
    const place = [access.function, access.file, access.line, access.write].join();
    if (!firsts.has(place)) firsts.set(place, access);
  }
  const writer = accesses.filter(({ write }) => write).slice(0, 1);
  const chosen = new Set(
    [...new Set([...writer, ...firsts.values(), ...accesses])].slice(0, limit),
  );
  return accesses.filter((access) => chosen.has(access));
}

/** Offsets say nothing where a row has several lines. */
function bytesOf({ address }: Spot, { offset, size }: Access): string {
  return address === null || offset === null ? String(size) : formatExtent(offset, offset + size);
}

export function PlaceLink({
  place,
  room = TABLE_ROOM,
}: {
  place: Place;
  room?: number;
}): JSX.Element {
  if (place.function === null) return <span class="muted">unknown code</span>;
  return (
    <a
      class="code-place"
      href={sourceLink(place)}
      title={`${place.function}\n${place.file ?? place.module ?? ""}`}
    >
      <span class="clip mono">{briefName(place.function, room)}</span>{" "}
      <span class="clip">{fileAndLine(place) || place.module}</span>
    </a>
  );
}

export function AccessTable({ spot, limit }: { spot: Spot; limit: number }): JSX.Element {
  const longest = spot.accesses[0]?.stall_s || Infinity;
  return (
    <table class="accesses" aria-label="Accesses">
      <thead>
        <tr>
          <th class="stall">Stalled, up to</th>
          <th class="thread">Thread</th>
          <th class="verb">Access</th>
          <th class="extent">{spot.address === null ? "Size" : "At bytes"}</th>
          <th class="field">Field</th>
          <th>Code</th>
        </tr>
      </thead>
      <tbody>
        {choose(spot.accesses, limit).map((access) => (
          <tr>
            <td
              class="stall"
              style={{ backgroundSize: `${(100 * access.stall_s) / longest}% 18px` }}
            >
              {formatSeconds(access.stall_s)}
            </td>
            <td class="clip" title={access.thread}>
              {access.thread}
            </td>
            <td>{access.write ? "writes" : "reads"}</td>
            <td>{bytesOf(spot, access)}</td>
            <td class="clip mono" title={access.field ?? undefined}>
              {access.field ?? NOT_MEASURED}
            </td>
            <td>
              <PlaceLink place={access} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function AccessList({ spot }: { spot: Spot }): JSX.Element {
  const { length } = spot.accesses;
  return (
    <section aria-label="Accesses">
      <h3>
        {length > LISTED_ACCESSES && `${LISTED_ACCESSES} of `}
        {counted(length, "access", "accesses")}, and the most that each stalled
      </h3>
      <ul class="access-list">
        {choose(spot.accesses, LISTED_ACCESSES).map((access) => (
          <li>
            <span class="clip" title={access.field ?? undefined}>
              {access.write ? "writes" : "reads"}{" "}
              {access.field ? <code>{access.field}</code> : counted(access.size, "byte")}
            </span>
            <span>{formatSeconds(access.stall_s)}</span>
            <PlaceLink place={access} room={PANE_ROOM} />
            <span class="clip muted" title={access.thread}>
              {access.thread}
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}

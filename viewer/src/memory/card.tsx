import type { JSX } from "preact";
import { capitalise, counted, formatBytes, formatCount, formatSeconds } from "../format";
import { useRecording } from "../hooks";
import { Swatch } from "../parts/controls";
import { Sentence } from "../parts/messages";
import { AccessTable, FOLDED_ACCESSES, PlaceLink, UNFOLDED_ACCESSES } from "./accesses";
import { CacheLine } from "./line";
import type { Spot } from "./report";

const VERDICTS: Record<string, { cause: string; name: string; meaning: string }> = {
  false: {
    cause: "false_sharing",
    name: "False sharing",
    meaning: "threads use different bytes, but each write takes the whole line from the others",
  },
  true: {
    cause: "true_sharing",
    name: "True sharing",
    meaning: "threads use the same bytes, and each write takes the line from the others",
  },
  lock: { cause: "lock", name: "Contended lock", meaning: "its time is charged to the lock" },
  misses: {
    cause: "memory_stall",
    name: "Cache misses",
    meaning: "its accesses leap about in more memory than a cache holds",
  },
};
const NO_VERDICT = {
  cause: "effective",
  name: "Busy",
  meaning: "no contention or misses were found",
};

/** Without an account of core time, the engine judges nothing. */
const NOT_JUDGED = { cause: "unknown", name: "Busy", meaning: "contention was not measured" };

function Origin({ spot }: { spot: Spot }): JSX.Element {
  const maker = {
    function: spot.allocation_function,
    file: spot.allocation_file,
    line: spot.allocation_line,
  };
  return (
    <ul class="origin">
      {spot.address !== null && (
        <li>
          the cache line at <code>{spot.address}</code>
        </li>
      )}
      {spot.address === null && (
        <li>
          {spot.span_bytes === null
            ? "all of its hot cache lines"
            : `spread over ${formatBytes(spot.span_bytes)}`}
        </li>
      )}
      {spot.mapped_file !== null && (
        <li>
          shared through{" "}
          <code>
            <bdi>{spot.mapped_file}</bdi>
          </code>
        </li>
      )}
      {maker.function !== null && (
        <li>
          allocated in <PlaceLink place={maker} />
        </li>
      )}
    </ul>
  );
}

function Figures({ spot }: { spot: Spot }): JSX.Element {
  // The engine's heading is marked where the time is an estimate.
  const lost = useRecording().columns.lost_s?.heading.replace(/\w/, capitalise);
  const bound = (seconds: number | null): string =>
    `${seconds ? "up to " : ""}${formatSeconds(seconds)}`;
  return (
    <dl class="figures">
      {spot.verdict !== null && (
        <div title="Core time that a fix would win back, at most">
          <dt>{lost}</dt>
          <dd>{bound(spot.lost_s)}</dd>
        </div>
      )}
      <div title="CPU time in which samples were at an access to this memory">
        <dt>Stalled</dt>
        <dd>{bound(spot.stall_s)}</dd>
      </div>
      <div>
        <dt>Threads</dt>
        <dd>{formatCount(spot.threads)}</dd>
      </div>
    </dl>
  );
}

export function SpotCard(props: {
  spot: Spot;
  isUnfolded: boolean;
  onToggle: () => void;
}): JSX.Element {
  const { spot, isUnfolded } = props;
  const { cause, name, meaning } =
    VERDICTS[spot.verdict ?? ""] ?? (spot.lost_s === null ? NOT_JUDGED : NO_VERDICT);
  const { length } = spot.accesses;
  const limit = isUnfolded ? UNFOLDED_ACCESSES : FOLDED_ACCESSES;
  return (
    <article class="card spot" aria-label={spot.object}>
      <header>
        <div>
          <h3>
            <Swatch sort="cause" name={cause} />
            <b>{name}</b>: {meaning}
          </h3>
          <h2 class="clip mono" title={spot.object}>
            {spot.object}
          </h2>
          <Origin spot={spot} />
        </div>
        <Figures spot={spot} />
      </header>
      {spot.address !== null && <CacheLine accesses={spot.accesses} isUnfolded={isUnfolded} />}
      <AccessTable spot={spot} limit={limit} />
      {length > FOLDED_ACCESSES && (
        <p class="more">
          <button class="button" aria-expanded={isUnfolded} onClick={props.onToggle}>
            {isUnfolded ? "Show fewer" : "Show more"}
          </button>
          {length > limit && `${formatCount(limit)} of `}
          {counted(length, "access", "accesses")}
        </p>
      )}
      {spot.advice !== null && (
        <p class="advice">
          <b>Fix</b>
          <span>
            <Sentence text={spot.advice} />
          </span>
        </p>
      )}
    </article>
  );
}

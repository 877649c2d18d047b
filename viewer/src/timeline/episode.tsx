// One state of one thread: in brief beside the pointer, and in full in the pane.
import type { JSX } from "preact";
import type { Frame, Wait } from "../api";
import { briefName, capitalise, formatInstant, formatNs } from "../format";
import { useRecording } from "../hooks";
import { Swatch } from "../parts/controls";
import { fileAndLine, PANE_ROOM, Stack, Waker, wakerOf } from "../parts/stack";
import { link } from "../route";

export interface Episode {
  thread: number;
  label: string;
  state: number;
  begin_ns: number;
  end_ns: number;
  is_critical: boolean;
  cpu: number | null;
  frames: Frame[];
  wait: Wait | null;
  waker: number | null;
}

function Headline({ episode }: { episode: Episode }): JSX.Element {
  const state = useRecording().states[episode.state];
  return (
    <>
      <Swatch sort="state" name={state?.name ?? ""} />
      {episode.wait ? "Waiting" : capitalise(state?.name ?? "")},{" "}
      {formatNs(episode.end_ns - episode.begin_ns)}
    </>
  );
}

export function EpisodeBrief({ episode }: { episode: Episode }): JSX.Element {
  const { wait, frames } = episode;
  const frame = frames.find(({ is_users }) => is_users) ?? frames[0];
  return (
    <>
      <b>
        <Headline episode={episode} />
      </b>
      <p class="muted">
        <bdi>{episode.label}</bdi>
        {episode.cpu !== null && ` on CPU ${episode.cpu}`}
      </p>
      {wait && (
        <p>
          {wait.kind} <bdi class="mono">{wait.object}</bdi>, ended by {wakerOf(wait)}
        </p>
      )}
      {frame && (
        <p class="clip">
          in <span class="mono">{briefName(frame.function, 2 * PANE_ROOM)}</span>{" "}
          {fileAndLine(frame)}
        </p>
      )}
    </>
  );
}

export function EpisodePane(props: {
  episode: Episode;
  onJump: () => void;
  onZoom: () => void;
  onClose: () => void;
}): JSX.Element {
  const { episode } = props;
  const { wait } = episode;
  const facts = {
    thread: episode.label,
    state: wait ? null : useRecording().states[episode.state]?.help,
    kind: wait?.kind,
    object: wait && (
      <a class="mono" href={link("grid", { view: "waits", search: wait.object })}>
        {wait.object}
      </a>
    ),
    "blocked in": wait?.reason,
    CPU: episode.cpu,
    from: formatInstant(episode.begin_ns, 1e3),
    to: formatInstant(episode.end_ns, 1e3),
    "critical path": episode.is_critical ? "on it" : null,
  };
  return (
    <aside class="pane" aria-label="Selected state">
      <h2>
        <Headline episode={episode} />
      </h2>
      <dl class="facts">
        {Object.entries(facts)
          .filter(([, value]) => (value ?? null) !== null)
          .map(([name, value]) => (
            <>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </>
          ))}
      </dl>
      <div class="buttons">
        {episode.waker !== null && (
          <button class="button" title="j" onClick={props.onJump}>
            Jump to the waker
          </button>
        )}
        <button class="button" onClick={props.onZoom}>
          Zoom to this
        </button>
        <button class="button" title="Esc" onClick={props.onClose}>
          Close
        </button>
      </div>
      {(wait ?? episode.cpu !== null) && (
        <section aria-label="Stack">
          <h3>{wait ? "Waits in" : "Sampled in"}</h3>
          {wait || episode.frames.length > 0 ? (
            <Stack frames={episode.frames} />
          ) : (
            <p class="muted">No sample fell here. Whether it spins is judged by the next one.</p>
          )}
        </section>
      )}
      {wait && <Waker wait={wait} />}
    </aside>
  );
}

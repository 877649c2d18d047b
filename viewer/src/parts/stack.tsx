// Places in the code, as links to their source.
import type { ComponentChildren, JSX } from "preact";
import type { Frame, Place, Wait } from "../api";
import { baseName, briefName } from "../format";
import { link } from "../route";

/** How many characters of a name the pane has room for. */
export const PANE_ROOM = 30;

/** The kernel's code, and a frame such as [not sampled], can only be shown by its callers. */
export function sourceLink(place: Place): string {
  const { function: focus, module, file, line } = place;
  if (module === "[kernel]" || focus?.startsWith("[")) return callersLink(place);
  return link("source", { focus, module, file, line: line || null });
}

export function callersLink({ function: focus, module }: Place): string {
  return link("grid", { view: "callers", focus, module });
}

export function fileAndLine({ file, line }: Place): string {
  return file ? `${baseName(file)}${line ? `:${line}` : ""}` : "";
}

export function Stack({ frames }: { frames: Frame[] }): JSX.Element {
  if (frames.length === 0) return <p class="muted">The stack is unknown.</p>;
  return (
    <ol class="stack">
      {frames.map((frame) => (
        <li class={frame.is_users ? "users" : ""}>
          <a href={sourceLink(frame)} title={`${frame.function}\n${frame.file ?? frame.module}`}>
            <span class="clip mono">{briefName(frame.function, PANE_ROOM)}</span>
            <span class="clip place">{fileAndLine(frame) || frame.module}</span>
          </a>
        </li>
      ))}
    </ol>
  );
}

const OTHER_WAKERS = {
  thread: "a thread",
  interrupt: "an interrupt: a timer or a device",
  outsider: "another program",
};

export function wakerOf(wait: Wait): string {
  return wait.waker_thread ?? (wait.waker ? OTHER_WAKERS[wait.waker] : "no wake that was recorded");
}

export function Waker({
  wait,
  children,
}: {
  wait: Wait;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <section aria-label="Waker">
      <h3>Ended by {wakerOf(wait)}</h3>
      {children}
      {wait.waker_stack.length > 0 && <Stack frames={wait.waker_stack} />}
    </section>
  );
}

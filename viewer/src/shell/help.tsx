import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { useShortcuts } from "../hooks";

const SHORTCUTS: Record<string, [keys: string, action: string][]> = {
  Everywhere: [
    ["1 2 3 4 5 6", "Go to a page"],
    ["f", "Filter"],
    ["t", "Light or dark"],
  ],
  Grid: [
    ["↑ ↓ PgUp PgDn Home End", "Choose a row"],
    ["← →", "Shut or open a branch, or scroll"],
    ["Enter", "Show the source"],
    ["c o", "Show callers and callees, or another function's"],
    ["/", "Search"],
  ],
  "Flame graph": [
    ["← → ↑ ↓", "Choose a box"],
    ["Enter Esc", "Zoom in and out"],
    ["s c", "Show the source, or callers and callees"],
    ["/", "Search"],
  ],
  Timeline: [
    ["w s", "Zoom, as Ctrl and the wheel do"],
    ["a d", "Pan, as dragging does"],
    ["0", "Show the whole run"],
    ["← → ↑ ↓", "Choose a state or a lane"],
    ["j", "Jump to the waker"],
    ["Enter", "Fold or unfold a pool"],
  ],
  Source: [
    ["↑ ↓", "Choose a line or an instruction"],
    ["/", "Choose a function"],
  ],
  Memory: [
    ["← →", "Show the previous or the next cards"],
    ["/", "Search"],
  ],
};

export function Help(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = (): void => dialog.current?.showModal();
  useShortcuts({ "?": open });
  return (
    <>
      <button class="icon" title="Keys (?)" aria-label="Keys" onClick={open}>
        ?
      </button>
      <dialog
        ref={dialog}
        class="help"
        aria-label="Keys"
        onClick={() => dialog.current?.close()}
        onKeyDown={(event) => event.stopPropagation()}
      >
        {Object.entries(SHORTCUTS).map(([place, shortcuts]) => (
          <section>
            <h3>{place}</h3>
            <dl>
              {shortcuts.map(([keys, action]) => (
                <>
                  <dt>
                    {keys.split(" ").map((key) => (
                      <kbd>{key}</kbd>
                    ))}
                  </dt>
                  <dd>{action}</dd>
                </>
              ))}
            </dl>
          </section>
        ))}
      </dialog>
    </>
  );
}

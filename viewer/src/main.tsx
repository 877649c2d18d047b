import { options, render } from "preact";
import "./theme.css";
import "./base.css";
import { App } from "./shell/app";

// However many events and answers come, the page is rendered once a frame. What the user does next
// acts on the latest state all the same.
let renderNow: (() => void) | undefined;
function catchUp(): void {
  const due = renderNow;
  renderNow = undefined;
  due?.();
}
options.debounceRendering = (due) => {
  renderNow = due;
  requestAnimationFrame(catchUp);
};
for (const type of ["keydown", "pointerdown"])
  addEventListener(type, catchUp, { capture: true, passive: true });

render(<App />, document.body);

import { render } from "preact";
import { App } from "./shell/app";
import "./theme.css";
import "./base.css";

render(<App />, document.body);

import { render } from "preact";
import "./theme.css";
import "./base.css";
import { App } from "./shell/app";

render(<App />, document.body);

import { render } from "preact";
import { App } from "./app";
import { resumeSession } from "./session";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/data.css";
import "./styles/finding.css";
import "./styles/plots.css";

resumeSession();
render(<App />, document.body);

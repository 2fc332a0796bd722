import type { JSX } from "preact";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";

// Each tone has a shape of its own, for readers who do not see its colour.
const PATHS = {
  bad: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM5.9 5.9l4.2 4.2m0-4.2-4.2 4.2",
  warn: "M8 2 1.5 13.5h13zM8 6.5v3m0 2v.01",
  good: `${RING}M5.3 8.2l1.9 1.9 3.5-3.9`,
  info: `${RING}M5 6.8q1.5-1.3 3 0t3 0M5 9.6q1.5-1.3 3 0t3 0`,
  quiet: `${RING}M5.5 8h5`,
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5 4.75 4.75 0 0 0 0-9.5M10.5 10.5l3.5 3.5",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  upload: "M8 10.5v-8M4.5 5.5 8 2l3.5 3.5M2.5 13.5h11",
  replay: "M13.5 8a5.5 5.5 0 1 1-1.9-4.15M12.2 1.5v2.9H9.3",
  shield: "M8 1.75 2.75 3.5v4.25c0 3 2.1 5.3 5.25 6.5 3.15-1.2 5.25-3.5 5.25-6.5V3.5z",
  theme: `${RING}v12.5M8 4.5h5M8 7h6M8 9.5h6M8 12h4.5`,
  out: "M6.5 2.5h-4v11h11v-4M9.5 2.5h4v4M13.5 2.5l-6 6",
};

type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }): JSX.Element => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);

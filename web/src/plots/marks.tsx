import type { ComponentChildren, JSX } from "preact";

/** A failure is a diamond and a pass a dot. It is drawn at a point given in percent, so plots fit any width. */
export const Mark = ({ x, y, failed }: { x: string; y: string; failed: boolean }): JSX.Element => (
  <svg x={x} y={y} overflow="visible" aria-hidden="true">
    {failed ? <path class="mark failed" d="M0-6.5 6.5 0 0 6.5-6.5 0z" /> : <circle class="mark passed" r={4.5} />}
  </svg>
);

export const Key = ({ name, children }: { name: string; children: ComponentChildren }): JSX.Element => (
  <span class="key">
    <svg width={16} height={14} aria-hidden="true">
      {children}
    </svg>
    {name}
  </span>
);

export const MarkKey = ({ name, failed }: { name: string; failed: boolean }): JSX.Element => (
  <Key name={name}>
    <Mark x="50%" y="50%" failed={failed} />
  </Key>
);

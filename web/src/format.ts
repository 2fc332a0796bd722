import type { Isa, Machine, Real, Run } from "./api/types";
import { keysOf } from "./lists";
import { ISAS } from "./words";

const NON_FINITE = { nan: Number.NaN, inf: Number.POSITIVE_INFINITY, "-inf": Number.NEGATIVE_INFINITY };
const VENDORS: Record<string, string> = { intel: "Intel", amd: "AMD", arm: "Arm" };
const WHOLE = new Intl.NumberFormat("en");
const RELATIVE = new Intl.RelativeTimeFormat("en");
const TIME_UNITS = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3600, minute: 60 };

export const toNumber = (real: Real): number => (typeof real === "number" ? real : NON_FINITE[real]);

export function figure(real: Real, digits = 3): string {
  const value = toNumber(real);
  if (value === 0) return "0";
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞");
  const size = Math.abs(value);
  if (size >= 1e6 || size < 1e-3) return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  if (size >= 10 ** digits) return WHOLE.format(Math.round(value));
  return value.toLocaleString("en", { maximumSignificantDigits: digits });
}

/** A ratio keeps the digits that say which side of 1 it is on. */
export function times(real: Real): string {
  const value = toNumber(real);
  const digits = [2, 3, 4, 6].find((count) => Number(value.toPrecision(count)) !== 1) ?? 2;
  return `${figure(value, digits)}×`;
}

export const whole = (count: number): string => WHOLE.format(count);

export const plural = (count: number, noun: string): string =>
  `${whole(count)} ${count === 1 ? noun : `${noun.replace(/y$/, "ie")}s`}`;

export const percent = (share: number): string => `${figure(share * 100, share < 0.995 ? 2 : 3)}%`;

export const shortCommit = (commit: string): string => (/^[\da-f]{12,}$/i.test(commit) ? commit.slice(0, 7) : commit);

export function fromNow(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  for (const [unit, length] of Object.entries(TIME_UNITS)) {
    if (Math.abs(seconds) >= length) return RELATIVE.format(Math.round(seconds / length), unit as "day");
  }
  return seconds > 5 ? "within a minute" : "just now";
}

export const joined = (parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join(" · ");

export const cpuName = (machine: Machine): string =>
  machine.cpu.replace(/\((R|TM)\)| CPU\b| @.*| (\d+-Core )?Processor/gi, "") ||
  (VENDORS[machine.vendor] ?? machine.vendor);

export function onednnName({ onednn, onednn_version }: Machine): string {
  if (onednn === false) return "no oneDNN";
  return onednn || onednn_version ? `oneDNN ${onednn_version}`.trim() : "";
}

export const variantName = ({ workflow, job, variant }: Record<"workflow" | "job" | "variant", string>): string =>
  [workflow, job].filter(Boolean).join(" / ") + (variant && ` (${variant})`);

export const attemptName = (run: Pick<Run, "workflow" | "job" | "variant" | "attempt">): string =>
  joined([variantName(run), (run.attempt ?? 1) > 1 && `attempt ${run.attempt}`]);

/** Neighbouring levels are said as a range. */
export function levelsName(levels: Isa[]): string {
  const all = keysOf(ISAS);
  const names = all.filter((isa) => levels.includes(isa)).map((isa) => ISAS[isa]);
  const positions = levels.map((isa) => all.indexOf(isa));
  const isRange = names.length > 2 && Math.max(...positions) - Math.min(...positions) < names.length;
  return isRange ? `${names[0]} to ${names.at(-1)}` : names.join(", ");
}

export const machineName = (machine: Machine): string =>
  joined([machine.isa && ISAS[machine.isa], cpuName(machine), onednnName(machine), machine.cap]);

/** The daemon's messages begin in lower case and have no full stop. */
export const sentence = (text: string): string =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");

export const shellWord = (word: string): string =>
  /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

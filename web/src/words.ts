// The API's terms in plain words. Each table is checked against the API's description, so none can miss a term.
import type { Cell, Change, Class, Culprit, Gate, Isa, Provider, Scope, Severity, Verdict } from "./api/types";

/** A tone is a colour and an icon; it never stands without words. */
export type Tone = "bad" | "warn" | "good" | "info" | "quiet";

interface Term {
  name: string;
  meaning: string;
}

export interface Status {
  name: string;
  tone: Tone;
}

export const ISAS: Record<Isa, string> = {
  sse41: "SSE4.1",
  avx: "AVX",
  avx2: "AVX2",
  avx512: "AVX-512",
  "avx512-vnni": "AVX-512 VNNI",
  "avx512-bf16": "AVX-512 BF16",
  amx: "AMX",
  neon: "NEON",
  sve: "SVE",
  sve2: "SVE2",
};

export const BACKENDS: Record<Cell["backend"], string> = { onednn: "With oneDNN", native: "Without oneDNN" };

export const CLASSES: Record<Class, Term> = {
  defect: { name: "Defect", meaning: "Rounding does not explain the error." },
  "isa-dependent": {
    name: "ISA-dependent",
    meaning: "It fails at some ISA levels or on some CPUs, and passes elsewhere.",
  },
  "backend-dependent": { name: "Backend-dependent", meaning: "It fails only with oneDNN, or only without." },
  nondeterministic: { name: "Nondeterministic", meaning: "It varies from run to run." },
  "tolerance-marginal": { name: "Bound too tight", meaning: "Rounding alone can exceed it." },
  infrastructure: { name: "Infrastructure", meaning: "The test did not get to compare anything." },
  inconclusive: { name: "Inconclusive", meaning: "The evidence so far can't tell." },
  stable: { name: "Stable", meaning: "It passed in every cell of the replay." },
};

export const SEVERITIES: Record<Severity, Term & Status> = {
  "wrong-result": { name: "Wrong result", tone: "bad", meaning: "More than rounding can cause." },
  crash: { name: "Crash", tone: "bad", meaning: "The code under test died or threw." },
  unknown: { name: "Harm unknown", tone: "warn", meaning: "Nothing shows that it is harmless." },
  rounding: { name: "Rounding", tone: "info", meaning: "Rounding can explain the whole error." },
};

export const BASES: Record<Verdict["basis"], Term> = {
  log: { name: "The log", meaning: "Read from what the test printed." },
  surrogate: { name: "A stand-in replay", meaning: "Made-up inputs, not your kernel." },
  history: { name: "Its history", meaning: "Results across commits and machines." },
  "op-replay": { name: "A replay of the op", meaning: "Run again on the case's own inputs." },
  "test-rerun": { name: "A rerun of the test", meaning: "Your own test, not a stand-in." },
};

export const CELL_STATUSES: Record<Cell["status"], Status> = {
  pass: { name: "Pass", tone: "good" },
  fail: { name: "Fail", tone: "bad" },
  mixed: { name: "Mixed", tone: "warn" },
  crash: { name: "Crash", tone: "bad" },
  timeout: { name: "Timeout", tone: "warn" },
  unsupported: { name: "Unsupported", tone: "quiet" },
  unavailable: { name: "Not run", tone: "quiet" },
};

export const FAULTS: Record<Culprit["fault"], string> = {
  "own-error": "On the inputs that it was given, it errs more than rounding explains.",
  cancellation: "It is sound by itself, but cancels the digits that the ops before it kept.",
  overflow: "Its exact result is finite, but does not fit its type.",
  underflow: "Its exact result is too small for its type, and later ops need the lost digits.",
  mismatch: "It differs from the test's own way to compute the same from the same inputs.",
  narrowing: "It is the first in a coarser type than the test compares in.",
  race: "Its bits vary on equal inputs.",
};

export const DECISIONS: Record<Gate["decision"], Status> = {
  pass: { name: "Clear to ship", tone: "good" },
  block: { name: "Do not ship", tone: "bad" },
  pending: { name: "Not decided yet", tone: "warn" },
};

/** With a base the gate is asked whether a change broke anything, which is less than whether it may ship. */
export const DECISIONS_ON_CHANGE: Record<Gate["decision"], Status> = {
  ...DECISIONS,
  pass: { name: "Breaks nothing new", tone: "good" },
  block: { name: "Do not merge", tone: "bad" },
};

export const CHANGES: Record<Change, Status> = {
  new: { name: "New", tone: "bad" },
  "still-failing": { name: "Still failing", tone: "warn" },
  "not-run": { name: "Not run", tone: "quiet" },
  fixed: { name: "Fixed", tone: "good" },
};

export const PROVIDERS: Record<Provider, string> = {
  github: "GitHub",
  gitlab: "GitLab",
  jenkins: "Jenkins",
  buildkite: "Buildkite",
};

export const SCOPES: Record<Scope, Term> = {
  read: { name: "Read", meaning: "see everything" },
  upload: { name: "Upload", meaning: "read, upload and replay" },
  admin: { name: "Admin", meaning: "also quarantine and manage tokens" },
  worker: { name: "Worker", meaning: "run probes on another host" },
};

const CIRCUMSTANCES: Partial<Record<Class, string>> = {
  "isa-dependent": " on some CPUs",
  "backend-dependent": " with one backend",
  nondeterministic: " in some runs",
};

const isStable = (verdict: Verdict): boolean =>
  verdict.class === "stable" && SEVERITIES[verdict.severity].tone !== "bad";

/** The harm in two or three words. Only a measurement of the test's own output earns the good tone. */
export function harmOf(verdict: Verdict): Term & Status {
  if (isStable(verdict)) return { name: "No failure", tone: "good", meaning: "The replay found nothing wrong." };
  if (verdict.severity !== "rounding") return SEVERITIES[verdict.severity];
  return verdict.cleared
    ? { name: "Only rounding", tone: "good", meaning: "The test's own output was measured within rounding." }
    : { name: "Likely rounding", tone: "info", meaning: "Your own output is not measured yet." };
}

/** The answer that a reader gets before anything else. */
export function headlineOf(verdict: Verdict): string {
  const when = CIRCUMSTANCES[verdict.class] ?? "";
  if (isStable(verdict)) return "It passes wherever it was replayed";
  switch (verdict.severity) {
    case "wrong-result":
      return `A wrong result${when}`;
    case "crash":
      return `A crash${when}`;
    case "rounding":
      return `${verdict.cleared ? "Only rounding" : "Looks like rounding"}${when && `, which fails it${when}`}`;
    case "unknown":
      if (verdict.class === "infrastructure") return "The job broke before the test could finish";
      return when ? `It fails${when}, and may be a real bug` : "Not explained yet: it may be a real bug";
  }
}

// Uploads go on, to the project that they were begun in, wherever the reader goes meanwhile.
import { address, link, navigate, type Params } from "./address";
import { write } from "./api/client";
import { Store } from "./store";

export interface Batch {
  project: string;
  files: number;
  stored: number;
  /** A sentence for each file that was not stored. */
  refusals: string[];
}

/** Those that are under way, or whose end has not been dismissed. */
export const batches = new Store<Batch[]>([]);

/** The log that is being pasted, by project. */
export const drafts = new Store<Record<string, string>>({});

export const isUnderWay = ({ files, stored, refusals }: Batch): boolean => stored + refusals.length < files;

export const dismiss = (batch: Batch): void => batches.set(batches.value.filter((other) => other !== batch));

/** A browser gives a folder as a file that can't be read, and a request with it fails as if nobody had answered. */
async function requireReadable(file: File): Promise<void> {
  const reader = file.stream().getReader();
  await reader.read().catch(() => {
    throw new Error("it is a folder, or can't be read. Drop the files themselves, or an archive of them");
  });
  await reader.cancel();
}

/** Each file is a run, and one that is refused stops no other. `onStored` is called if all were stored. */
export async function upload(files: File[], labels: Params, onStored?: () => void): Promise<void> {
  const { project } = address.value;
  const begunAt = location.hash;
  const batch: Batch = { project, files: files.length, stored: 0, refusals: [] };
  let result = link("runs");
  batches.set([...batches.value.filter(isUnderWay), batch]);
  for (const file of files) {
    try {
      await requireReadable(file);
      const run = await write("post", "runs", { ...labels, project }, file);
      ++batch.stored;
      if (files.length === 1) result += `/${run.id}`;
    } catch (error) {
      batch.refusals.push(`The upload of ${file.name} was not stored: ${(error as Error).message}`);
    }
    batches.set([...batches.value]);
  }
  if (batch.refusals.length) return;
  onStored?.();
  if (location.hash !== begunAt || drafts.value[project]) return;
  dismiss(batch);
  navigate(result);
}

addEventListener("beforeunload", (event) => batches.value.some(isUnderWay) && event.preventDefault());

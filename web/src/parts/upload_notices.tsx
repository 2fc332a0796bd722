import type { JSX } from "preact";
import { projectLink } from "../address";
import { plural, sentence, whole } from "../format";
import { useStore } from "../store";
import { type Batch, batches, dismiss, isUnderWay } from "../uploads";
import { Icon } from "./icon";

function UploadNotice({ batch }: { batch: Batch }): JSX.Element {
  const { project, files, stored, refusals } = batch;
  const tone = refusals.length ? "bad" : "quiet";
  return (
    <div class={`notice ${tone}`} role={refusals.length ? "alert" : "status"}>
      {isUnderWay(batch) ? <span class="spinner" /> : <Icon name={refusals.length ? "bad" : "upload"} />}
      <div>
        <strong>
          {whole(stored)} of {plural(files, "file")} stored in <a href={`${projectLink(project)}/runs`}>{project}</a>
        </strong>
        {refusals.map((refusal) => (
          <p key={refusal}>{sentence(refusal)}</p>
        ))}
      </div>
      {!isUnderWay(batch) && (
        <button type="button" onClick={() => dismiss(batch)}>
          Close
        </button>
      )}
    </div>
  );
}

export const UploadNotices = (): JSX.Element => (
  <div class="stack tight above">
    {useStore(batches).map((batch, position) => (
      <UploadNotice key={position} batch={batch} />
    ))}
  </div>
);

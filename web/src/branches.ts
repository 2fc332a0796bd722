import { useAddress } from "./address";
import { type Query, useGet } from "./api/hooks";
import type { Reply } from "./api/types";

/** The latest commits of the branch in the address, or else of the main one. */
export const useBranch = (limit: number): Query<Reply<"commits">> =>
  useGet("commits", { limit, branch: useAddress().query.branch ?? "HEAD" });

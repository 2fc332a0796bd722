import type { components, paths } from "../../generated/api";

/** A reply has every member that its schema names. */
type Complete<T> = T extends object ? { [Key in keyof T]-?: Complete<T[Key]> } : T;

type Schemas = Complete<components["schemas"]>;
export type Cell = Schemas["Cell"];
export type Change = Schemas["Change"];
export type Class = Schemas["Class"];
export type Commit = Schemas["Commit"];
export type Culprit = Schemas["Culprit"];
export type Finding = Schemas["Finding"];
export type Gate = Schemas["Gate"];
export type History = Schemas["History"];
export type Isa = Schemas["Isa"];
export type Machine = Schemas["Machine"];
export type Provider = Schemas["Provider"];
export type Quarantine = Schemas["Quarantine"];
export type Real = Schemas["Real"];
export type Run = Schemas["Run"];
export type Scope = Schemas["Scope"];
export type Severity = Schemas["Severity"];
export type Test = Schemas["Test"];
export type Token = Schemas["Token"];
export type Verdict = Schemas["Verdict"];
export type WholeFinding = Schemas["WholeFinding"];
export type Tensors = NonNullable<WholeFinding["tensors"]>;

type Shortened<Path> = Path extends `/api/v1/projects/{project}/${infer Rest}`
  ? Rest
  : Path extends `/api/v1${infer Rest}`
    ? Rest
    : never;
type Routes = { [Path in keyof paths as Shortened<Path>]: paths[Path] };
type Json<Response> = Response extends { content: { "application/json": infer Body } } ? Complete<Body> : never;

/** `findings` is a route of the current project, and `/workers` one of the whole daemon. */
export type Route = keyof Routes;
type Method = "get" | "post" | "delete";

export type Reply<R extends Route, M extends Method = "get"> = Routes[R][M] extends { responses: infer Responses }
  ? Json<Responses[keyof Responses]>
  : never;

export interface Page<Item> {
  items: Item[];
  next: string | null;
  total: number | null;
}

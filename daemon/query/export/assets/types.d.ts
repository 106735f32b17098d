// Types that the scripts share. A picture holds its scripts one after another, in one scope.

/** What web_data.c writes. */
interface Embedded {
  measure: "CPU" | "waiting" | "wall";
  functions: [label: string, kind: Kind, shade: number, place: string][];
  columns: string[];
  packed: string;
}

type Kind = "native" | "kernel" | "jit" | "python" | "marker";

interface Func {
  label: string;
  kind: Kind;
  shade: number;
  /** Its file and object, or "". */
  place: string;
}

/** Arrays of numbers, by the names that svg.c and html.c give them. */
type Columns = Record<string, Float64Array>;

/** Nanoseconds, and the samples that they were estimated from. */
interface Cost {
  time: number;
  count: number;
}

/** What a flame graph shows. With `before`, it is a comparison. */
interface View {
  tree: CallTree;
  measure: string;
  now: Costs;
  before: Costs | null;
}

// TypeScript 4.8 does not declare it.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "deflate");
}

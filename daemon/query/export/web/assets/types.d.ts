// Types that the scripts share. A picture holds its scripts one after another, in one scope.

/** What web_data.c writes. */
interface Embedded {
  measure: "CPU" | "waiting" | "wall";
  functions: [label: string, kind: Kind, shade: number, place: string][];
  columns: [name: string, width: 1 | 2 | 4 | 8, offset: number, length: number][];
  packed: string;
}

/** What html.c adds. */
interface EmbeddedPage extends Embedded {
  rows: number;
  threads: [name: string, tid: number, process: string, pid: number, host: string][];
}

/** The title of each language, by its name. profd writes this before the scripts. */
declare const LANGUAGES: Record<string, string>;

/** "native", "kernel", "jit", "marker", or the name of a language. */
type Kind = string;

interface Func {
  label: string;
  kind: Kind;
  shade: number;
  /** Its file and object, or "". */
  place: string;
}

type Numbers = Uint8Array | Uint16Array | Uint32Array | Float64Array;

/** By the names that svg.c and html.c give them. */
type Columns = Record<string, Numbers>;

/** Nanoseconds, and the samples that they were estimated from. */
interface Cost {
  time: number;
  count: number;
}

/** What a flame graph shows. With `before`, it is a comparison. */
interface View {
  tree: CallTree;
  now: Costs;
  before: Costs | null;
}

/** How long a range was watched, as in comparison.h. */
interface Exposure {
  activeTime: number;
  /** The samples that one busy core would have given. */
  ticks: number;
}

/** In cores. */
interface Change {
  before: number;
  after: number;
  isNoise: boolean;
}

/** Cells of the page's grid, up to but not including `to`. */
interface Span {
  from: number;
  to: number;
}

/** Nanoseconds. */
interface Activity {
  /** By cell. */
  all: Float64Array;
  /** The part of that which matches the search, if there is one. */
  found: Float64Array | null;
  /** For each of KINDS, by column: the time in code of that kind itself. */
  byKind: Float64Array[];
  /** For each of STATES, by cell. Null for CPU time. */
  byState: Float64Array[] | null;
}

interface TimeChartListener {
  drag(span: Span, withShift: boolean): void;
  endDrag(): void;
  step(direction: number, withShift: boolean): void;
}

interface ListRow {
  name: string;
  note: string;
  title: string;
  values: string[];
  /** The length of its bar, from 0 to 1, and the class that colours that. */
  share: number;
  colour: string;
  isPressed: boolean;
  press(): void;
}

// TypeScript 4.8 does not declare it.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "deflate");
}

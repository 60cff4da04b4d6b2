// The package ships no types. These are the parts that the page uses.
declare module 'd3-flame-graph' {
  interface Cell<Data> {
    data: Data;
  }

  interface Chart<Data> {
    (selection: unknown): void;
    width(pixels: number): this;
    height(): number;
    cellHeight(pixels: number): this;
    inverted(rootOnTop: boolean): this;
    transitionDuration(ms: number): this;
    setColorMapper(color: (cell: Cell<Data>) => string): this;
    label(text: (cell: Cell<Data>) => string): this;
    onClick(handler: (cell: Cell<Data>) => void): this;
    onHover(handler: (cell: Cell<Data>) => void): this;
  }

  export default function flamegraph<Data>(): Chart<Data>;
}

declare module '*.css';

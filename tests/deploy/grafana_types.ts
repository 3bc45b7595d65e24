import type { Dashboard } from "@grafana/schema";

// A type as JSON has it: an enum is its value, and what is left out has its default.
type Stored<T> = unknown extends T
  ? unknown
  : T extends string
    ? `${T}`
    : T extends Array<infer Item>
      ? Array<Stored<Item>>
      : T extends object
        ? { [Key in keyof T]?: Stored<T[Key]> }
        : T;

declare function check<T>(value: Stored<T>): void;

import { isRecord } from '#domain';

export type Line = Record<string, unknown>;

/** What a format finds in one line. Nothing in it has been checked. */
export interface Reading {
  isMessage: boolean;
  role?: unknown;
  id?: unknown;
  /** Default: the line's `type`. */
  type?: unknown;
  /** Default: the line's `timestamp`. */
  time?: unknown;
  /** A message's words: a string, or parts. */
  content?: unknown;
  /** What the user typed, where the format tells that from what the agent adds in the user's name. */
  typed?: unknown;
  /** A name that the agent gave the conversation. */
  title?: unknown;
  /** A name that the user gave it. */
  userTitle?: unknown;
}

/** What a file's lines say about the conversation as a whole. */
export interface Names {
  /** Default: the file's name without its extensions. */
  ref?: string;
  parent?: string;
  /** The refs of sub-agents that do not name their parent. */
  children?: string[];
  /** The first line that tells this conversation from the one whose start it repeats. Default: 1. */
  ownFromSeq?: number;
}

export interface FileName {
  /** The folders that lead to it, from the root. */
  folders: string[];
  /** Without `.gz` or `.zst`. */
  name: string;
  stem: string;
}

/** It is shown a file's lines in order. */
export interface Namer {
  see?(line: Line, seq: number): void;
  names(): Names;
}

export interface Dialect {
  read(line: Line): Reading;
  /** `head` is the first line, or what a whole JSON file has beside its items. */
  namer(head: Line, file: FileName): Namer;
}

export const asRecord = (value: unknown): Line => (isRecord(value) ? value : {});
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const asText = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);

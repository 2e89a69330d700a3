import { TypeOverrides, types } from 'pg';

export const CONNECT_TIMEOUT_MS = 4000;

/** Every bigint here is a count, a position or a time, well inside what a double holds exactly. */
export const numericBigints = new TypeOverrides();
numericBigints.setTypeParser(types.builtins.INT8, Number);

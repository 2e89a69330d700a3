export const HASH = { type: 'text', collation: 'C' } as const;
export const OPTIONAL_NUMBER = { type: 'bigint', nullable: true } as const;

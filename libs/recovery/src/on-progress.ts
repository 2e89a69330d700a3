export type OnProgress = (step: string, done: number, total: number) => void;

import type { ClientBase } from 'pg';
import type { Queries } from '#projections';

type Value = string | number;

interface Asker {
  readonly values: readonly Value[];
  readonly resolve: (rows: object[]) => void;
  readonly reject: (error: unknown) => void;
}

/** Sends the same SELECT of many callers as one statement, so that code for one session can check hundreds in a round trip. */
export class SharedQueries implements Queries {
  private readonly waiting = new Map<string, Asker[]>();
  private sending = Promise.resolve();

  constructor(private readonly client: ClientBase) {}

  query<Rows>(select: string, values: readonly Value[]): Promise<Rows> {
    const askers = this.waiting.get(select) ?? this.gather(select);
    return new Promise<unknown>((resolve, reject) => askers.push({ values, resolve, reject })) as Promise<Rows>;
  }

  private gather(select: string): Asker[] {
    const askers: Asker[] = [];
    this.waiting.set(select, askers);
    setImmediate(() => {
      this.waiting.delete(select);
      this.sending = this.sending
        .then(() => this.send(select, askers))
        .catch((error: unknown) => askers.forEach(({ reject }) => reject(error)));
    });
    return askers;
  }

  private async send(select: string, askers: readonly Asker[]): Promise<void> {
    const first = askers[0]?.values ?? [];
    const arrays = first.map((value, index) => `$${index + 1}::${typeof value === 'number' ? 'bigint' : 'text'}[]`);
    const names = first.map((_, index) => `value${index + 1}`);
    // OFFSET 0 keeps the planner from making a join of it, which might read a whole table.
    const { rows } = await this.client.query<{ asker: number }>(
      `SELECT asker, answer.* FROM unnest(${arrays.join()}) WITH ORDINALITY asked (${names.join()}, asker),
        LATERAL (SELECT * FROM (${select.replace(/\$(\d+)/g, 'asked.value$1')}) each OFFSET 0) answer`,
      first.map((_, index) => askers.map(({ values }) => values[index])),
    );
    const answers = askers.map((): object[] => []);
    for (const row of rows) answers[row.asker - 1]?.push(row);
    askers.forEach(({ resolve }, index) => resolve(answers[index] ?? []));
  }
}

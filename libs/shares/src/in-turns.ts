/** One tenant's part of a sweep, which gives way to the others at each `yield`. */
export type Steps = AsyncIterator<void>;

/**
 * Takes one step for each tenant in turn, until all are finished. `arrivals` is asked before each step, so that a
 * tenant for which work comes up in mid-sweep need not wait for the end. One that is still at work is not begun again.
 */
export async function inTurns(
  arrivals: () => Promise<Iterable<string>>,
  stepsOf: (tenant: string) => Steps,
): Promise<void> {
  const line = new Map<string, Steps>();
  for (;;) {
    for (const tenant of await arrivals()) if (!line.has(tenant)) line.set(tenant, stepsOf(tenant));
    const [first] = line;
    if (!first) return;
    const [tenant, steps] = first;
    const { done } = await steps.next();
    line.delete(tenant);
    if (!done) line.set(tenant, steps);
  }
}

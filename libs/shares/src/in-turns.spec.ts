import { inTurns } from './in-turns';

it('lets a tenant that arrives in mid-sweep finish before the large one, which is not begun again', async () => {
  const steps: string[] = [];
  const arrivals = [['large'], [], ['small', 'large']];
  await inTurns(
    async () => arrivals.shift() ?? [],
    async function* (tenant) {
      for (let step = 1; step <= (tenant === 'large' ? 5 : 2); step++) yield void steps.push(`${tenant} ${step}`);
    },
  );
  expect(steps).toEqual(['large 1', 'large 2', 'large 3', 'small 1', 'large 4', 'small 2', 'large 5']);
});

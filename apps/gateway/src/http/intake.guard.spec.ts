import 'reflect-metadata';
import { IntakeGuard } from './intake.guard';

const requestFor = (config: object) => ({ getArgs: () => [{ routeOptions: { config } }, {}] }) as never;

it('refuses a route that is neither public nor an operation', async () => {
  const guard = new IntakeGuard(null, null, null);
  await expect(guard.canActivate(requestFor({}))).rejects.toThrow('declares no operation');
  expect(await guard.canActivate(requestFor({ route: 'public' }))).toBe(true);
});

import { Narrator } from './narrator';

it('ends the demo on a check that fails, and does not count it', () => {
  const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  const narrator = new Narrator();
  narrator.begin('Order');
  narrator.check('Two follows one', [1, 2], [1, 2]);
  expect(() => narrator.check('Nothing repeats', [1, 1], [1, 2])).toThrow('expected [1,2], but got [1,1]');
  expect(narrator.guarantees[0].checked).toEqual(['Two follows one']);
  stderr.mockRestore();
});

import { withProgress } from './progress';

const { isTTY } = process.stderr;
let written;
beforeEach(() => {
  jest.useFakeTimers();
  written = '';
  jest.spyOn(process.stderr, 'write').mockImplementation((text) => Boolean((written += text)));
});
afterEach(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
  process.stderr.isTTY = isTTY;
});

it('gives a log one line for each step, and another every five seconds', async () => {
  process.stderr.isTTY = false;
  await withProgress(async (onProgress) => {
    onProgress('Reading', 1, 9);
    jest.advanceTimersByTime(4_999);
    onProgress('Reading', 2, 9);
    jest.advanceTimersByTime(1);
    onProgress('Reading', 3, 9);
    onProgress('Writing', 1, 1);
  });
  expect(written).toBe('Reading: 1 of 9\nReading: 3 of 9\nWriting: 1 of 1\n');
});

it("leaves a terminal's line wrapping on, since Ctrl-C would leave it off", async () => {
  process.stderr.isTTY = true;
  await withProgress(async (onProgress) => onProgress('Reading', 1, 4));
  expect(written).toContain('25% (1/4)');
  expect(written).not.toContain('\u001b[?7l');
});

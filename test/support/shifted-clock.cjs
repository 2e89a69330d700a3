// Preloaded into the processes of a `TimedStack`. The file is read each time, so a move is in force at once.
const { readFileSync } = process.getBuiltinModule('node:fs');

const realNow = Date.now;
Date.now = () => realNow() + Number(readFileSync(process.env.TEST_CLOCK_FILE, 'utf8'));

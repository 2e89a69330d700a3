// NKeys are signed in plain JavaScript, which is many times slower inside jest's sandbox. A spec that imports this first
// has the same library compiled outside it.
jest.mock('tweetnacl', () => {
  const [{ compileFunction }, { readFileSync }] = [jest.requireActual('node:vm'), jest.requireActual('node:fs')];
  const module = { exports: {} };
  compileFunction(readFileSync(require.resolve('tweetnacl'), 'utf8'), ['module', 'require'])(module, require);
  return module.exports;
});

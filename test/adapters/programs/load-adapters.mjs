// Prints what each adapter exports to `import` and to `require`.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const namesIn = (module) => Object.keys(module).sort();
const loaded = { import: {}, require: {} };
for (const name of process.argv.slice(2)) {
  loaded.import[name] = namesIn(await import(`@sessionlog/client/${name}`));
  loaded.require[name] = namesIn(require(`@sessionlog/client/${name}`));
}
console.log(JSON.stringify(loaded));

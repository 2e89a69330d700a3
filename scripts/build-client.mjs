// Builds the SDK's package: libs/client/dist/{esm,cjs}, each with its declarations.
// Types are not checked here, so an adapter builds without its framework being installed.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';

const root = join(import.meta.dirname, '../libs/client');
const src = join(root, 'src');
const dist = join(root, 'dist');

const options = {
  target: ts.ScriptTarget.ES2022,
  module: ts.ModuleKind.ES2022,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  strict: true,
  esModuleInterop: true,
  experimentalDecorators: true,
  useDefineForClassFields: false,
  types: [],
  noCheck: true,
  declaration: true,
  emitDeclarationOnly: true,
};

/** Node's ESM loader wants `./errors.js` where the source says `./errors`. */
function withExtensions(code, source) {
  return code.replace(/(\bfrom |\bimport ?\(?)(['"])(\.\.?(?:\/[^'"]*)?)\2/g, (_, lead, quote, path) => {
    const isFile = existsSync(join(dirname(source), `${path}.ts`));
    return `${lead}${quote}${path}${isFile ? '' : '/index'}.js${quote}`;
  });
}

function write(format, file, text) {
  const target = join(dist, format, file);
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, text);
}

const sources = readdirSync(src, { recursive: true })
  .filter((file) => /(?<!\.spec|\.d)\.ts$/.test(file))
  .map((file) => join(src, file));
const program = ts.createProgram(sources, options);

rmSync(dist, { recursive: true, force: true });
for (const source of sources) {
  const name = relative(src, source).replace(/\.ts$/, '');
  const code = withExtensions(readFileSync(source, 'utf8'), source);
  let declarations;
  const { diagnostics } = program.emit(program.getSourceFile(source), (_, text) => (declarations = text));
  if (declarations === undefined) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));

  for (const [format, module] of Object.entries({ esm: ts.ModuleKind.ES2022, cjs: ts.ModuleKind.CommonJS })) {
    const compilerOptions = { ...options, module, declaration: false, emitDeclarationOnly: false };
    write(format, `${name}.js`, ts.transpileModule(code, { compilerOptions }).outputText);
    write(format, `${name}.d.ts`, withExtensions(declarations, source));
  }
}
write('esm', 'package.json', '{ "type": "module", "sideEffects": false }\n');
write('cjs', 'package.json', '{ "type": "commonjs" }\n');

// Preloaded into the processes that tests start. A run starts hundreds, and each would find and compile the same 2,000
// modules. Run as a program, this file does that once and saves the outcome, which cuts a service's loading from 1.3 s
// of CPU to 0.7 s. Node 22 has NODE_COMPILE_CACHE for the compiling, and Node 20 has nothing.
const { openSync, readFileSync, readSync, writeFileSync } = process.getBuiltinModule('node:fs');
const Module = process.getBuiltinModule('node:module');
const { Script } = process.getBuiltinModule('node:vm');
const { crc32 } = process.getBuiltinModule('node:zlib');

const codeFile = process.env.TEST_CODE_CACHE;
const indexFile = `${codeFile}.json`;
const { _resolveFilename: resolve } = Module;
const { _compile: compile } = Module.prototype;

const keyOf = (request, parent, options) => (parent?.filename && !options?.paths ? `${parent.path}\0${request}` : '');
const scriptOf = (source, filename, cachedData) =>
  new Script(`(function (exports, require, module, __filename, __dirname) {\n${source}\n})`, {
    filename,
    lineOffset: -1,
    cachedData,
  });

/** Goes through Node's loader, so that the module gets the `require` that it always would. */
function run(module, script, filename, format) {
  module.cachedBody = script.runInThisContext();
  const stub = 'const body = module.cachedBody; delete module.cachedBody; return body.apply(this, arguments);';
  return compile.call(module, stub, filename, format);
}

function record() {
  const [paths, scripts] = [{}, []];
  Module._resolveFilename = function (request, parent, isMain, options) {
    const key = keyOf(request, parent, options);
    const path = resolve.call(this, request, parent, isMain, options);
    if (key) paths[key] = path;
    return path;
  };
  Module.prototype._compile = function (source, filename, format) {
    let script;
    try {
      // Code from a cache cannot call `import()`.
      if (format !== 'module' && !/\bimport\s*\(/.test(source)) script = scriptOf(source, filename);
    } catch {
      // It is an ES module, or has a mistake that Node will report.
    }
    if (!script) return compile.call(this, source, filename, format);
    scripts.push({ filename, script, checksum: crc32(source) });
    return run(this, script, filename, format);
  };

  for (const file of process.argv.slice(2)) module.require(file);

  // Only now, so that the functions which ran during the loading are compiled too.
  const [modules, parts] = [{}, []];
  let position = 0;
  for (const { filename, script, checksum } of scripts) {
    const code = script.createCachedData();
    modules[filename] = [checksum, position, code.length];
    parts.push(code);
    position += code.length;
  }
  writeFileSync(codeFile, Buffer.concat(parts));
  writeFileSync(indexFile, JSON.stringify({ paths, modules }));
}

function use() {
  const { paths, modules } = JSON.parse(readFileSync(indexFile, 'utf8'));
  // Read piece by piece, because some tests measure a process's memory.
  const fd = openSync(codeFile, 'r');
  Module._resolveFilename = function (request, parent, isMain, options) {
    return paths[keyOf(request, parent, options)] ?? resolve.call(this, request, parent, isMain, options);
  };
  Module.prototype._compile = function (source, filename, format) {
    const [checksum, position, length] = modules[filename] ?? [];
    // V8 itself compares only the source's length.
    if (checksum !== crc32(source)) return compile.call(this, source, filename, format);
    const code = Buffer.allocUnsafe(length);
    readSync(fd, code, 0, length, position);
    return run(this, scriptOf(source, filename, code), filename, format);
  };
}

if (require.main === module) record();
else use();

// Preloaded into the processes that tests start. A run starts hundreds, and each would find, read and compile the same
// 2,600 modules. Run as a program, this file does that once and saves the outcome, which cuts the loading of `up` from
// 1.7 s of CPU to 0.85 s. Node 22 has NODE_COMPILE_CACHE for the compiling, and Node 20 has nothing.
const { openSync, readFileSync, readSync, writeFileSync } = process.getBuiltinModule('node:fs');
const Module = process.getBuiltinModule('node:module');
const { Script } = process.getBuiltinModule('node:vm');

const codeFile = process.env.TEST_CODE_CACHE;
const indexFile = `${codeFile}.json`;
const { _resolveFilename: resolve } = Module;
const { load, _compile: compile } = Module.prototype;

const keyOf = (request, parent, options) => (parent?.filename && !options?.paths ? `${parent.path}\0${request}` : '');

function run(module, script) {
  const { exports, filename, path } = module;
  const require = (request) => module.require(request);
  require.resolve = (request, options) => Module._resolveFilename(request, module, false, options);
  require.main = process.mainModule;
  script.runInThisContext().call(exports, exports, require, module, filename, path);
}

function record() {
  const [paths, scripts] = [{}, []];
  Module._resolveFilename = function (request, parent, isMain, options) {
    const key = keyOf(request, parent, options);
    const path = resolve.call(this, request, parent, isMain, options);
    if (key) paths[key] = path;
    return path;
  };
  Module.prototype._compile = function (body, filename, format) {
    const source = `(function (exports, require, module, __filename, __dirname) {${body}\n})`;
    let script;
    try {
      // Code from a cache cannot call `import()`.
      if (format !== 'module' && !/\bimport\s*\(/.test(body)) script = new Script(source, { filename });
    } catch {
      // It is an ES module, or has a mistake that Node will report.
    }
    if (!script) return compile.call(this, body, filename, format);
    scripts.push({ filename, script, source: Buffer.from(source) });
    run(this, script);
  };

  for (const file of process.argv.slice(2)) module.require(file);

  // Only now, so that the functions which ran during the loading are compiled too.
  const [modules, parts] = [{}, []];
  let position = 0;
  for (const { filename, script, source } of scripts) {
    const code = script.createCachedData();
    modules[filename] = [position, code.length, source.length];
    parts.push(code, source);
    position += code.length + source.length;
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
  Module.prototype.load = function (filename) {
    if (!modules[filename]) return load.call(this, filename);
    const [position, codeLength, sourceLength] = modules[filename];
    const bytes = Buffer.allocUnsafeSlow(codeLength + sourceLength);
    readSync(fd, bytes, 0, bytes.length, position);
    this.filename = filename;
    this.paths = Module._nodeModulePaths(this.path);
    run(this, new Script(bytes.toString('utf8', codeLength), { filename, cachedData: bytes.subarray(0, codeLength) }));
    this.loaded = true;
  };
}

if (require.main === module) record();
else use();

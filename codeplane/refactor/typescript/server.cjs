// TypeScript 7 has a language server. This gives an earlier release the few requests of one that a rename needs.
// Usage: node server.cjs FOLDER_OF_THE_TYPESCRIPT_PACKAGE
const path = require("path");
const url = require("url");
const ts = require(process.argv[2]);

const opened = new Map();
const projects = new Map();
const registry = ts.createDocumentRegistry();

function projectOf(file) {
  const nearest = (name) => ts.findConfigFile(path.dirname(file), ts.sys.fileExists, name) || "";
  const [config] = [nearest("tsconfig.json"), nearest("jsconfig.json")].sort((a, b) => b.length - a.length);
  const listing = config && [config, ...(parse(config).projectReferences || []).map(ts.resolveProjectReferencePath)];
  return project((listing && listing.find((each) => parse(each).fileNames.includes(file))) || config);
}

const parsed = new Map();
function parse(config) {
  if (!parsed.has(config)) {
    const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
    const found = config && ts.getParsedCommandLineOfConfigFile(config, undefined, host);
    parsed.set(config, found || { fileNames: [], options: { target: 99, module: 99, moduleResolution: 2, jsx: 1 } });
  }
  return parsed.get(config);
}

function project(config) {
  if (!projects.has(config)) {
    // A file that the settings leave out, as tests often are, joins the nearest project when it is opened.
    const files = new Set(parse(config).fileNames);
    const options = { ...parse(config).options, allowJs: true, noEmit: true, composite: false, rootDir: undefined };
    const host = {
      ...ts.sys,
      useCaseSensitiveFileNames: () => ts.sys.useCaseSensitiveFileNames,
      getCompilationSettings: () => options,
      getDefaultLibFileName: ts.getDefaultLibFilePath,
      getScriptFileNames: () => [...files],
      getScriptVersion: (file) => String(opened.has(file) ? opened.get(file).version : 0),
      getScriptSnapshot(file) {
        const text = opened.has(file) ? opened.get(file).text : ts.sys.readFile(file);
        return text === undefined ? undefined : ts.ScriptSnapshot.fromString(text);
      },
    };
    projects.set(config, { files, service: ts.createLanguageService(host, registry) });
  }
  return projects.get(config);
}

function at({ textDocument, position }) {
  const file = url.fileURLToPath(textDocument.uri);
  const { service } = projectOf(file);
  const sourceOf = (name) => service.getProgram().getSourceFile(name);
  const locate = ({ fileName, textSpan: { start, length } }) => {
    const [first, last] = [start, start + length].map((each) => sourceOf(fileName).getLineAndCharacterOfPosition(each));
    return { uri: url.pathToFileURL(fileName).href, range: { start: first, end: last } };
  };
  const offset = position && sourceOf(file).getPositionOfLineAndCharacter(position.line, position.character);
  return { file, service, offset, locate, isLoaded: (each) => sourceOf(each.fileName) };
}

const handlers = {
  initialize: () => ({ capabilities: {} }),
  "textDocument/didOpen"({ textDocument: { uri, text, version } }) {
    const file = url.fileURLToPath(uri);
    opened.set(file, { text, version });
    projectOf(file).files.add(file);
  },
  "textDocument/didChange"({ textDocument: { uri, version }, contentChanges: [{ text }] }) {
    opened.set(url.fileURLToPath(uri), { text, version });
  },
  "textDocument/definition"(params) {
    const { file, service, offset, locate, isLoaded } = at(params);
    return (service.getDefinitionAtPosition(file, offset) || []).filter(isLoaded).map(locate);
  },
  "textDocument/typeDefinition"(params) {
    const { file, service, offset, locate, isLoaded } = at(params);
    return (service.getTypeDefinitionAtPosition(file, offset) || []).filter(isLoaded).map(locate);
  },
  "textDocument/rename"(params) {
    const { file, service, offset, locate } = at(params);
    const info = service.getRenameInfo(file, offset, {});
    if (!info.canRename) throw new Error(info.localizedErrorMessage);
    const changes = {};
    for (const each of service.findRenameLocations(file, offset, false, false, true) || []) {
      const { uri, range } = locate(each);
      const newText = (each.prefixText || "") + params.newName + (each.suffixText || "");
      (changes[uri] = changes[uri] || []).push({ range, newText });
    }
    return { changes };
  },
  "textDocument/diagnostic"(params) {
    const { file, service, locate } = at(params);
    const found = [...service.getSyntacticDiagnostics(file), ...service.getSemanticDiagnostics(file)];
    const items = found.map(({ start = 0, code, category, messageText }) => ({
      range: locate({ fileName: file, textSpan: { start, length: 0 } }).range,
      severity: category === ts.DiagnosticCategory.Error ? 1 : 2,
      code,
      message: ts.flattenDiagnosticMessageText(messageText, "\n"),
    }));
    return { kind: "full", items };
  },
};

function answer({ id, method, params }) {
  let reply;
  try {
    reply = { result: (handlers[method] && handlers[method](params)) || null };
  } catch (error) {
    reply = { error: { code: -32603, message: error.message } };
  }
  if (id === undefined) return;
  const body = JSON.stringify({ jsonrpc: "2.0", id, ...reply });
  process.stdout.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

let pending = Buffer.alloc(0);
process.stdin.on("data", (chunk) => {
  pending = Buffer.concat([pending, chunk]);
  for (let start; (start = pending.indexOf("\r\n\r\n") + 4) > 3; ) {
    const end = start + Number(/\d+/.exec(pending.toString("ascii", 0, start))[0]);
    if (pending.length < end) return;
    answer(JSON.parse(pending.toString("utf8", start, end)));
    pending = pending.subarray(end);
  }
});

// Loaded into every Node process of a check. Where that process is Vitest or Jest, it asks for a JSON report and passes
// on the caller's selection, so it doesn't matter which script, package manager or makefile started the runner.
const fs = require("fs");
const path = require("path");

function runner() {
  try {
    const entry = fs.realpathSync(process.argv[1]);
    if (/\/vitest\/vitest\.mjs$/.test(entry)) return "vitest";
    if (/\/jest(-cli)?\/bin\/jest\.js$/.test(entry)) return "jest";
  } catch {}
}

const name = process.env.CODEPLANE_JS_TESTS && runner();
if (name) {
  const settings = JSON.parse(process.env.CODEPLANE_JS_TESTS);
  // A test that starts a runner of its own must not be counted twice.
  delete process.env.CODEPLANE_JS_TESTS;
  const report = path.join(settings.folder, `${process.pid}.json`);
  const options =
    name === "vitest"
      ? ["--reporter=default", "--reporter=json", `--outputFile.json=${report}`]
      : ["--json", "--testLocationInResults", `--outputFile=${report}`];
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options, ...settings[name]);
}

// Usage: node build.js STAMP DEPFILE
// Bundles the viewer into the folder of STAMP, a C header that changes whenever the bundle does.
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const [stamp, depfile] = process.argv.slice(2);
const home = dirname(fileURLToPath(import.meta.url));
const { outputFiles, metafile } = await build({
  absWorkingDir: home,
  entryPoints: ["src/index.html", "src/icon.svg", "src/main.tsx", "src/timeline/painter.ts"],
  entryNames: "[name]",
  outdir: resolve(dirname(stamp)),
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
  write: false,
});

const hash = createHash("sha256");
for (const file of outputFiles) {
  writeFileSync(file.path, file.contents);
  hash.update(file.contents);
}
const escape = (path) => path.replace(/[ #]/g, "\\$&").replaceAll("$", "$$$$");
const inputs = Object.keys(metafile.inputs).map((path) => escape(resolve(home, path)));
writeFileSync(depfile, `${escape(stamp)}: ${inputs.join(" ")}\n`);
writeFileSync(stamp, `/* ${hash.digest("hex")} */\n`);

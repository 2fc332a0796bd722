// Bundles src/ into dist/ under the working directory, with the packages that are installed there.
import { appendFileSync, copyFileSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const installed = createRequire(resolve("package.json"));
const fonts = {
  "text.woff2": "node_modules/@fontsource-variable/inter/files/inter-latin-wght-normal.woff2",
  "code.woff2": "node_modules/@fontsource/jetbrains-mono/files/jetbrains-mono-latin-400-normal.woff2",
};

const { metafile } = await installed("esbuild").build({
  entryPoints: { app: fileURLToPath(new URL("src/main.tsx", import.meta.url)) },
  outdir: "dist",
  nodePaths: ["node_modules"],
  external: ["*.woff2"],
  bundle: true,
  minify: true,
  metafile: true,
  target: "es2022",
  logLevel: "warning",
});
for (const [name, file] of Object.entries(fonts)) copyFileSync(file, `dist/${name}`);

const used = [...Object.keys(metafile.outputs["dist/app.js"].inputs), ...Object.values(fonts)];
const packages = new Set(used.flatMap((file) => file.match(/(?<=node_modules\/)(?:@[^/]+\/)?[^/]+/) ?? []));
for (const name of packages) {
  appendFileSync("dist/app.js", `/*! ${name}\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}*/\n`);
}

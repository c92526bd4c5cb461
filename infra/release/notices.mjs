// The licences of the packages whose code is in the bundle, found from esbuild's own record of it.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const PACKAGE_ROOT = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const NOTICE_FILE = /^(?:licen[cs]e|copying|notice)(?:-\w+)?(?:\.md|\.txt)?$/i;
/** Licences that ask for no more than a notice. Any other needs a person's decision before it is shipped. */
const PERMISSIVE = ["MIT", "ISC", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "0BSD", "Unlicense"];

/**
 * @param {import("esbuild").Metafile[]} metafiles
 * @param {string[]} copied Files of packages whose code is shipped without passing through esbuild.
 */
export function thirdPartyNotices(metafiles, copied = []) {
  const bundled = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .flatMap(([path, { bytesInOutput }]) => (bytesInOutput > 0 ? path : []))
    .concat(copied);
  const roots = new Set(bundled.flatMap((path) => PACKAGE_ROOT.exec(path)?.[0] ?? []));
  const notices = [...roots].map((root) => noticeOf(root, bundled));
  const heading = "polycode's bundle holds code from the packages below, under these licences.";
  return `${[heading, ...new Set(notices.sort())].join(`\n\n${"=".repeat(80)}\n`)}\n`;
}

/** @param {string} root @param {string[]} bundled */
function noticeOf(root, bundled) {
  const { name, version, license, author } = JSON.parse(readFileSync(`${root}/package.json`, "utf8"));
  if (
    !String(license)
      .split(" AND ")
      .every((part) => PERMISSIVE.includes(part))
  )
    throw new Error(
      `${name} is under the licence "${license}", which infra/release/notices.mjs does not list.`,
    );

  // A package may keep the licence of code that it copied beside that code.
  const folders = new Set([root]);
  for (const path of bundled.filter((path) => PACKAGE_ROOT.exec(path)?.[0] === root))
    for (let folder = posix.dirname(path); folder !== root; folder = posix.dirname(folder))
      folders.add(folder);
  const texts = [...folders].sort().flatMap((folder) =>
    readdirSync(folder)
      .filter((file) => NOTICE_FILE.test(file))
      .map((file) => readFileSync(`${folder}/${file}`, "utf8").trim()),
  );
  const fallback =
    `${author ? `By ${author.name ?? author}. ` : ""}The package includes no licence file. ` +
    `Its terms are at https://spdx.org/licenses/${license}.html`;
  return [`${name} ${version} (${license})`, ...(texts.length > 0 ? new Set(texts) : [fallback])].join(
    "\n\n",
  );
}
